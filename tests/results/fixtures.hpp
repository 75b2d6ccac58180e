#pragma once

// Every figure here is made up.

#include <string>
#include <utility>

#include "core/marks.hpp"
#include "core/numbers.hpp"
#include "core/peer_libraries.hpp"
#include "core/result.hpp"

namespace warpgauge::testing {

inline RunInfo example_run(const std::string& id = "r1") {
  return {.id = id,
          .started = "2030-01-02T03:04:05Z",
          .command = {"warpgauge", "run", "op/*"},
          .version = "0.1.0",
          .commit = "abc123",
          .host = "node7",
          .device = {.name = "NVIDIA H100 80GB HBM3",
                     .uuid = "GPU-0000",
                     .arch = "sm_90",
                     .sms = 132,
                     .memory_bytes = 85'000'000'000,
                     .l2_bytes = 50 * kMiB,
                     .max_clock_mhz = 1980},
          .software = {{"driver", "1.2"}, {"torch", "3.4"}}};
}

inline ImplRole role_named(const std::string& impl) {
  return is_peer_name(impl) ? ImplRole::peer : ImplRole::ours;
}

/// A kernel that moves 200 MB, with nine samples within 0.4% of `time_us`.
inline Result kernel_row(const std::string& impl, double time_us, int64_t tokens = 16) {
  Result row{.run = "r1",
             .benchmark = "op/rms_norm",
             .impl = impl,
             .params = {{"dtype", "fp16"}, {"shape", Shape{tokens, 4096}}},
             .timing = "steady",
             .metrics = {{metric::kTime, time_us},
                         {metric::kTimeLow, time_us * 0.997},
                         {metric::kTimeHigh, time_us * 1.003},
                         {metric::kBandwidth, 2e5 / time_us},
                         {metric::kFlops, 1e5 / time_us},
                         {metric::kOfCeiling, 8000 / time_us},
                         {metric::kOfPeak, 6000 / time_us}},
             .primary = metric::kTime,
             .better = "lower",
             .role = role_named(impl)};
  for (int i = -4; i <= 4; ++i) row.samples.push_back(time_us * (1 + (i * 0.001)));
  return row;
}

inline Result failed_row(const std::string& impl, Status status, const std::string& reason,
                         int64_t tokens = 16) {
  return {.run = "r1",
          .benchmark = "op/rms_norm",
          .impl = impl,
          .params = kernel_row(impl, 1, tokens).params,
          .status = status,
          .reason = reason,
          .role = role_named(impl)};
}

inline Result probe_row(const std::string& benchmark, const Params& params,
                        const std::string& primary, double value, double percent_of_peak) {
  return {.run = "r1",
          .benchmark = benchmark,
          .impl = "cuda",
          .params = params,
          .metrics = {{primary, value}, {metric::kOfPeak, percent_of_peak}},
          .primary = primary,
          .better = "higher",
          .samples = {value * 0.99, value, value * 1.01},
          .kind = BenchmarkKind::ceiling};
}

inline ResultSet one_run(std::vector<Result> rows) {
  return {.runs = {example_run()}, .results = std::move(rows)};
}

}  // namespace warpgauge::testing
