#pragma once

#include <optional>

#include "report/document/document.hpp"
#include "results/sustained.hpp"

namespace warpgauge::report {

/// For a kernel that was scored against a tensor ceiling: how its fastest row stands to what the
/// card sustains, or else how to measure that.
std::optional<Paragraph> tensor_note(const BenchmarkRows& benchmark, const SustainedRates& rates);

}  // namespace warpgauge::report
