#pragma once

// Judged checkups, for people.

#include <span>

#include "core/checkup.hpp"
#include "report/document/document.hpp"

namespace warpgauge::health {

report::Tone tone_of(Grade grade);

report::Document compose_verdicts(std::span<const Checkup> checkups);

}  // namespace warpgauge::health
