#pragma once

#include <optional>

#include "report/document.hpp"
#include "report/grouping.hpp"

namespace warpgauge::report {

/// Whether `row` is a ceiling of the kind that kernels are scored against: ok, in steady timing,
/// and for DRAM, too large for the cache to help.
bool sets_ceiling(const Result& row, const RunRows& run);

/// Nothing if the run has no timed kernel with operations, and lacks either kind of ceiling.
std::optional<Roofline> roofline_of(const RunRows& run);

}  // namespace warpgauge::report
