#pragma once

// Which rows are ceilings. A run scores kernels against them, and a report draws them.

#include <cstdint>
#include <string_view>

#include "core/result.hpp"

namespace warpgauge {

constexpr const char* kDramBenchmark = "memory/dram";
constexpr const char* kFmaBenchmark = "instruction/fma";

constexpr bool is_ceiling_benchmark(std::string_view name) {
  return name == kDramBenchmark || name == kFmaBenchmark;
}

/// Whether kernels are scored against `row`: it is ok, in steady timing, and for DRAM, too large
/// for the cache to help.
bool sets_ceiling(const Result& row, int64_t l2_bytes);

}  // namespace warpgauge
