#include "probes/instruction/form_rows.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "measure/spec/axes.hpp"
#include "probes/instruction/forms.hpp"
#include "probes/loops/loop_timer.hpp"
#include "probes/loops/operands.hpp"
#include "probes/loops/ptx_types.hpp"

namespace warpgauge::instruction {
namespace {

using loops::Chaining;
using loops::CompiledLoops;
using loops::Form;

constexpr int kChains = 8;

/// The assembler only pads where it stands.
bool is_nothing(const loops::StepProof& proof) { return proof.sass == "NOP"; }

void probe_forms(ProbeContext& context, const std::vector<Form>& table) {
  const std::vector<Form> forms = chosen_forms(context, table);
  const CompiledLoops loops = loops::compile(context, loops_of(forms));
  for (size_t i = 0; i < forms.size(); ++i)
    context.row({{"form", name_of(forms[i])}}, proof_of(loops, 2 * i),
                [&] { return read_form(context, loops, 2 * i, forms[i]); });
}

const std::vector<Registration> kFamilies = [] {
  std::vector<Registration> registered;
  for (const FormFamily& family : form_families())
    registered.push_back(
        register_forms("instruction/" + family.name, family.summary, family.forms));
  return registered;
}();

}  // namespace

Proof proof_of(const CompiledLoops& loops, size_t first) {
  Proof proof = loops::worst_of({loops.proof(first), loops.proof(first + 1)});
  const auto opcodes = [&](size_t index) {
    std::vector<std::string> parts = split(loops.proof(index).sass, ",");
    std::ranges::sort(parts);
    return parts;
  };
  const loops::StepProof& many = loops.proof(first + 1);
  if (proof.status == Status::ok && (many.is_paired || opcodes(first) != opcodes(first + 1)))
    proof.sass += "; in 8 chains: " + many.sass + (many.is_paired ? " for every two" : "");
  return proof;
}

std::vector<Form> chosen_forms(const ProbeContext& context, std::vector<Form> forms) {
  const std::vector<std::string> names = context.choices("form");
  std::erase_if(forms, [&](const Form& form) {
    return std::ranges::find(names, name_of(form)) == names.end();
  });
  return forms;
}

Registration register_forms(const std::string& name, const std::string& summary,
                            const std::vector<Form>& forms, bool in_overview) {
  std::vector<std::string> names(forms.size());
  std::ranges::transform(forms, names.begin(), loops::name_of);
  const loops::LoopFamily family(name, [forms] { return loops_of(forms); });
  return register_probe(
      name, summary, {swept("form", names)},
      [forms](ProbeContext& context) { probe_forms(context, forms); }, in_overview);
}

std::vector<loops::Loop> loops_of(const std::vector<Form>& forms) {
  std::vector<loops::Loop> all;
  for (const Form& form : forms) {
    all.push_back(loops::chain_loop({form}, 1));
    all.push_back(form.has_throughput ? loops::chain_loop({form}, kChains) : all.back());
  }
  return all;
}

std::vector<std::string> remarks_on(const Form& form, const loops::StepProof& proof) {
  if (form.chaining == Chaining::modifier)
    return {"only a modifier of another instruction's operand, with no time of its own"};
  if (is_nothing(proof)) return {"no instruction is needed for it, so it has no time of its own"};
  std::vector<std::string> remarks;
  const std::string ptx = spelled_out(form);
  if (std::ranges::count(ptx, ';') > 1) {
    remarks.emplace_back("timed as: " + ptx);
  } else if (proof.instructions > 1.5 || proof.calls) {
    remarks.emplace_back("several instructions; the figures are for them all");
  }
  if (form.chaining == Chaining::guarded)
    remarks.emplace_back("under a true predicate, which keeps steps from merging");
  if (proof.instructions < 1.25 && proof.sass.find(',') != std::string::npos && !proof.calls)
    remarks.emplace_back(
        "steps take turns between two pipes, and the latency includes the crossing");
  if (!loops::writes_result(ptx))
    remarks.emplace_back("no result; the latency is the time from one to the next");
  if (const loops::Widths widths = loops::widths_of(ptx);
      widths.chain_bits == 64 && widths.result_bits < 64 && !loops::is_floating(widths.type))
    remarks.emplace_back("only the low half of the operand changes from step to step");
  return remarks;
}

Reading read_form(ProbeContext& context, const CompiledLoops& loops, size_t first, const Form& form,
                  const Params& values, int setting) {
  Reading reading;
  if (form.chaining != Chaining::modifier && !is_nothing(loops.proof(first))) {
    const std::vector<uint64_t> start = loops::chain_values({form}, values);
    reading = loops::LoopTimer(context, loops, first,
                               {form.cluster, form.threads, form.cluster, setting}, start)
                  .latency();
    if (form.has_throughput) {
      const bool is_global = spelled_out(form).find("[g]") != std::string::npos;
      // The code that packs pairs of values can differ between the loops.
      const loops::StepProof& proof = loops.proof(first + 1);
      const Reading rate =
          loops::LoopTimer(context, loops, first + 1,
                           {context.device().sms, 1024, 1, setting, is_global}, start)
              .card_throughput(proof.is_paired ? proof.visible_share : 1);
      reading.metrics[metric::kOps] = rate.metrics.at(metric::kOps);
      reading.metrics[metric::kPerClock] = rate.median();
    }
  }
  reading.notes = remarks_on(form, loops.proof(first));
  if (setting > kWarpSize) reading.notes.emplace_back("the latency is that of one warp alone");
  if (loops.proof(first + 1).is_paired && !reading.metrics.empty())
    reading.notes.emplace_back("the rate is of values, two of which share an instruction");
  return reading;
}

}  // namespace warpgauge::instruction
