#pragma once

// Two sets of results against each other. A is the baseline, and every verdict is about B.

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/result.hpp"
#include "core/statistics.hpp"
#include "verdict/compare/rows.hpp"

namespace warpgauge::report {

struct Side {
  std::string name;  ///< As the user gave it.
  ResultSet results;
  size_t shared_runs = 0;  ///< That part_shared_runs() took out.
};

struct CompareRules {
  double minimum_effect = kMinimumEffect;
  std::optional<double> limit;  ///< Of the gate, as a fraction. At least `minimum_effect`.
  bool across_settings = false;
  bool allow_missing = false;  ///< Otherwise the gate takes a row that B lacks for a regression.
  std::set<std::string> benchmarks;  ///< If there are any, the others are left out.

  /// Without a limit, the minimum effect stands for one.
  [[nodiscard]] double bar() const { return limit.value_or(minimum_effect); }
};

enum class Gate {
  passed,
  failed,
  nothing_compared,
  /// A GPU was busy, A's card failed its check, a check left no verdict, or others published a
  /// side.
  not_judged,
};

/// It points into both sides.
struct Changes {
  const Side* a = nullptr;
  const Side* b = nullptr;
  CompareRules rules;
  std::vector<RowChange> rows;
  size_t superseded_a = 0;  ///< Rows that were left out, since a newer build measured them again.
  size_t superseded_b = 0;
  Gate gate = Gate::passed;

  [[nodiscard]] size_t count(Outcome outcome) const;
  [[nodiscard]] size_t regressions() const;

  /// Without a limit too, the reader has to know that the sides could not be compared.
  [[nodiscard]] bool is_gate_worth_telling() const {
    return rules.limit || gate == Gate::nothing_compared || gate == Gate::not_judged;
  }
};

/// Takes the runs that both have out of a side that has others too, as when one is a folder within
/// the other. Pooled with themselves, they would hide what changed.
void part_shared_runs(Side& a, Side& b);

Changes compare(const Side& a, const Side& b, const CompareRules& rules);

}  // namespace warpgauge::report
