#pragma once

// Measuring instruction forms: those of a table, and a user's own.

#include <string>
#include <vector>

#include "measure/probe_context.hpp"
#include "probes/loops/compiled_loops.hpp"
#include "probes/loops/form.hpp"

namespace warpgauge::instruction {

/// Enters a probe with a row for each form, by the parameter "form".
Registration register_forms(const std::string& name, const std::string& summary,
                            const std::vector<loops::Form>& forms, bool in_overview = false);

/// Two for each form: one chain, for the latency, and eight, for the throughput.
std::vector<loops::Loop> loops_of(const std::vector<loops::Form>& forms);

/// Those that the parameter "form" leaves.
std::vector<loops::Form> chosen_forms(const ProbeContext& context, std::vector<loops::Form> forms);

/// Of both loops of the form that starts at `first`.
Proof proof_of(const loops::CompiledLoops& loops, size_t first);

/// The row of a form whose loops start at `first`.
Reading read_form(ProbeContext& context, const loops::CompiledLoops& loops, size_t first,
                  const loops::Form& form, const Params& values = {}, int setting = 1);

/// What a reader must know about a form's figures.
std::vector<std::string> remarks_on(const loops::Form& form, const loops::StepProof& proof);

}  // namespace warpgauge::instruction
