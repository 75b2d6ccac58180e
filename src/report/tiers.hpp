#pragma once

// A benchmark in tiers has three kernels of ours for each case, from the obvious to the tuned.

#include <algorithm>
#include <string_view>

#include "report/grouping.hpp"
#include "report/notes.hpp"
#include "report/skipped.hpp"

namespace warpgauge::report {

constexpr bool is_naive(std::string_view impl) { return impl == "naive"; }

constexpr bool is_tier(std::string_view impl) {
  return is_naive(impl) || impl == "warp" || impl == "ptx";
}

inline bool has_tiers(const BenchmarkRows& benchmark) {
  return std::ranges::any_of(benchmark.rows, is_tier, &Result::impl);
}

/// Each case, with a line for each tier and each peer, held against the naive tier.
Table tier_table(const BenchmarkRows& benchmark, const SkippedRows& skipped, Legend& legend);

}  // namespace warpgauge::report
