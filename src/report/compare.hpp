#pragma once

// Two sets of results against each other. A is the baseline, and every verdict is about B.

#include <optional>
#include <string>
#include <vector>

#include "core/result.hpp"
#include "core/statistics.hpp"
#include "report/compare_rows.hpp"
#include "report/report.hpp"

namespace warpgauge::report {

struct Side {
  std::string name;  ///< As the user gave it.
  ResultSet results;
};

struct CompareRules {
  double minimum_effect = kMinimumEffect;
  std::optional<double> limit;  ///< Of the gate, as a fraction. At least `minimum_effect`.
  bool across_settings = false;
  bool fail_on_missing = false;  ///< A row that only A has is then a regression.
};

/// Something about the card, its clocks or the software that is not the same on both sides.
struct Difference {
  std::string name;
  std::string a;  ///< Empty if that side does not have it.
  std::string b;
};

enum class Gate { passed, failed, nothing_compared };

/// It points into both sides.
struct Changes {
  const Side* a = nullptr;
  const Side* b = nullptr;
  CompareRules rules;
  std::vector<RowChange> rows;
  std::vector<Difference> differences;
  std::vector<std::string> warnings;
  Gate gate = Gate::passed;  ///< Without a limit, the minimum effect stands for one.

  [[nodiscard]] size_t count(Outcome outcome) const;
  [[nodiscard]] size_t regressions() const;
};

/// Takes the runs that both have out of a side that has others too, as when one is a folder within
/// the other. Pooled with themselves, they would hide what changed.
void part_shared_runs(Side& a, Side& b);

Changes compare(const Side& a, const Side& b, const CompareRules& rules);

/// One sentence or two: whether the gate passed, and what it could not judge.
std::string describe_gate(const Changes& changes);

std::string render_changes(const Changes& changes, ReportFormat format);

/// What changed most, on about one screen.
std::string render_changes_terminal(const Changes& changes, bool colour);

}  // namespace warpgauge::report
