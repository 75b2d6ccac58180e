#pragma once

// Rows as probes give them. Every figure here is made up.

#include <string>
#include <utility>
#include <vector>

#include "results/fixtures.hpp"

namespace warpgauge::testing {

using Metrics = decltype(Result::metrics);

inline Result plain_row(const std::string& benchmark, const Params& params, Metrics metrics,
                        const std::string& primary = "") {
  return {.run = "r1",
          .benchmark = benchmark,
          .impl = "cuda",
          .params = params,
          .metrics = std::move(metrics),
          .primary = primary,
          .whole = WholeCase{.rows = 1},
          .kind = BenchmarkKind::probe};
}

inline Result latency_point(const std::string& hint, int64_t size_bytes, double cycles) {
  Result row = plain_row("memory/latency", {{"hint", hint}, {"size_bytes", size_bytes}},
                         {{metric::kCycles, cycles},
                          {metric::kLatency, cycles / 2},
                          {metric::kClock, 1980},
                          {metric::kMeasureCost, 12}},
                         metric::kCycles);
  row.axis = "size_bytes";
  row.sass = "16 LDG.E.64";
  return row;
}

inline Result latency_finding(const std::string& name, const std::string& text, double size_bytes) {
  Result row = plain_row("memory/latency", {{"hint", "ca"}, {kFindingParameter, name}},
                         {{metric::kSize, size_bytes}});
  row.finding = text;
  return row;
}

/// Two series of 58 points from 256 B, and two findings.
inline std::vector<Result> latency_rows() {
  std::vector<Result> rows;
  for (const std::string hint : {"ca", "cg"}) {
    for (int64_t power = 256; power <= 64 * kGiB; power *= 2) {
      for (const int64_t size : {power, power * 3 / 2}) {
        const double beyond_l1 = size <= 24 * kMiB ? 270 : 660;
        rows.push_back(
            latency_point(hint, size, hint == "ca" && size <= 220 * kKiB ? 32 : beyond_l1));
      }
    }
  }
  rows.push_back(latency_finding("l1", "L1: 32 cycles up to about 220 KiB", 220 * kKiB));
  rows.push_back(latency_finding("l2", "L2: 270 cycles up to about 24 MiB", 24 * kMiB));
  return rows;
}

inline std::vector<Result> form_rows(int count) {
  std::vector<Result> rows;
  for (int i = 0; i < count; ++i) {
    rows.push_back(plain_row("instruction/forms", {{"form", "op" + std::to_string(i)}},
                             {{metric::kCycles, 4}, {metric::kPerClock, 128}}, metric::kCycles));
    rows.back().sass = "FFMA";
  }
  return rows;
}

inline void set_status(Result& row, Status status, const std::string& reason) {
  row.status = status;
  row.reason = reason;
}

}  // namespace warpgauge::testing
