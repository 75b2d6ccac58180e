#pragma once

// A benchmark in tiers has three kernels of ours for each case, from the obvious to the tuned.

#include <algorithm>

#include "report/document/document.hpp"
#include "results/grouping.hpp"

namespace warpgauge::report {

inline bool is_naive(const Result& row) { return row.impl == "naive"; }

inline bool is_tier(const Result& row) {
  return is_naive(row) || row.impl == "warp" || row.impl == "ptx";
}

inline bool has_tiers(const BenchmarkRows& benchmark) {
  return std::ranges::any_of(benchmark.rows, [](const Result* row) { return is_tier(*row); });
}

/// The lists that spell out a whole model are long, so they follow the title.
RowGroup tier_heading(const Case& each);

}  // namespace warpgauge::report
