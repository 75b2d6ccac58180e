#pragma once

// Judged checkups, for people and for programs.

#include <span>
#include <string>

#include "core/checkup.hpp"
#include "report/document.hpp"

namespace warpgauge::health {

report::Tone tone_of(Grade grade);

report::Document compose_verdicts(std::span<const Checkup> checkups);

/// The row of type "check" in a results file.
std::string verdict_row(const Checkup& checkup);

/// An array of those.
std::string verdicts_json(std::span<const Checkup> checkups);

}  // namespace warpgauge::health
