#pragma once

#include <optional>

#include "report/document/document.hpp"
#include "results/grouping.hpp"

namespace warpgauge::report {

/// Nothing if the run has no timed kernel with operations, and lacks either kind of ceiling.
std::optional<Roofline> roofline_of(const RunRows& run);

}  // namespace warpgauge::report
