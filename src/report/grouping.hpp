#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/result.hpp"

namespace warpgauge::report {

using Rows = std::vector<const Result*>;

/// The rows that may be compared: one run, benchmark, set of parameters, settings and timing mode.
struct Case {
  std::string timing;
  std::vector<const Result*> rows;  ///< Never empty. Ours come before the peers.
};

enum class BenchmarkKind {
  kernel,
  ceiling,  ///< One figure a case, which kernels are scored against.
  probe,    ///< Curves, tables and findings about the card.
};

struct BenchmarkRows {
  std::string name;
  BenchmarkKind kind = BenchmarkKind::kernel;
  Rows rows;  ///< In the order of the results.
  std::vector<Case> cases;
};

struct RunRows {
  std::string id;
  const RunInfo* info = nullptr;    ///< Null if the results do not describe the run.
  std::vector<const Result*> rows;  ///< In the order of the results.
  std::vector<BenchmarkRows> benchmarks;
};

/// Splits `rows` by `key_of`, in order of first appearance.
std::vector<Rows> split_by(const Rows& rows,
                           const std::function<std::string(const Result&)>& key_of);

/// Runs, benchmarks and cases in order of first appearance. They point into `results`.
std::vector<RunRows> group_by_run(const ResultSet& results);

}  // namespace warpgauge::report
