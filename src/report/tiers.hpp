#pragma once

// A benchmark in tiers has three kernels of ours for each case, from the obvious to the tuned.

#include <algorithm>
#include <string_view>

#include "report/document.hpp"
#include "report/grouping.hpp"

namespace warpgauge::report {

constexpr bool is_naive(std::string_view impl) { return impl == "naive"; }

constexpr bool is_tier(std::string_view impl) {
  return is_naive(impl) || impl == "warp" || impl == "ptx";
}

inline bool has_tiers(const BenchmarkRows& benchmark) {
  return std::ranges::any_of(benchmark.rows, is_tier, &Result::impl);
}

/// The lists that spell out a whole model are long, so they follow the title.
RowGroup tier_heading(const Case& each);

}  // namespace warpgauge::report
