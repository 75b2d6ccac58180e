#pragma once

#include <string>
#include <vector>

#include "core/result.hpp"

namespace warpgauge::report {

/// The rows that may be compared: one run, benchmark, set of parameters, settings and timing mode.
struct Case {
  std::string timing;
  std::vector<const Result*> rows;  ///< Never empty. Ours come before the peers.
};

struct BenchmarkRows {
  std::string name;
  bool measures_card = false;  ///< A probe, such as a ceiling, and not a timed kernel.
  std::vector<Case> cases;
};

struct RunRows {
  std::string id;
  const RunInfo* info = nullptr;    ///< Null if the results do not describe the run.
  std::vector<const Result*> rows;  ///< In the order of the results.
  std::vector<BenchmarkRows> benchmarks;
};

/// Runs, benchmarks and cases in order of first appearance. They point into `results`.
std::vector<RunRows> group_by_run(const ResultSet& results);

}  // namespace warpgauge::report
