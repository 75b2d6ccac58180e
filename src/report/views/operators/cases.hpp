#pragma once

// The cases that the views are made of, and which of them may be averaged together.

#include <string>
#include <vector>

#include "core/result.hpp"
#include "results/grouping.hpp"

namespace warpgauge::report {

struct OperatorCase {
  Case measured;
  const RunInfo* run = nullptr;  ///< Null if the results do not describe it.
  /// Equal for the cases of one card, build, software, timing mode and set of settings. No
  /// average spans two setups.
  size_t setup = 0;
  std::string setup_name;    ///< "NVIDIA H200; cold timing; pdl=off".
  bool is_repeated = false;  ///< Another run of its setup has the same case.

  [[nodiscard]] const Result& first() const { return *measured.rows.front(); }
};

/// The cases of every kernel, run by run. They point into `results`.
std::vector<OperatorCase> operator_cases(const ResultSet& results);

using Cases = std::vector<const OperatorCase*>;

/// Each splits `cases` in order of first appearance.
std::vector<Cases> by_setup(const Cases& cases);
std::vector<Cases> by_operator(const Cases& cases);
std::vector<Cases> by_type(const Cases& cases);

/// "fp16", or nothing if the case has no type. For GEMM, with its accumulation and its cores.
/// A kernel in tiers has its format, data or algorithm, and whole tokens are a type of their own.
std::string type_of(const OperatorCase& each);

Rows rows_of(const Cases& cases);

}  // namespace warpgauge::report
