#pragma once

// What became of one row between A, the baseline, and B.

#include <optional>
#include <string>
#include <vector>

#include "core/result.hpp"
#include "verdict/compare/match.hpp"

namespace warpgauge::report {

enum class Outcome {
  slower,
  faster,
  same,
  inconclusive,
  changed,  ///< This and the next are for figures that are no speed.
  unchanged,
  not_measured,  ///< On one side or on both.
  busy,          ///< Likewise: another process had the GPU.
  only_a,
  only_b,
};

std::string name_of(Outcome outcome);

/// One metric on both sides.
struct FigurePair {
  std::string metric;
  std::optional<double> a;
  std::optional<double> b;
};

/// It points into the results.
struct RowChange {
  Match match;
  const Result* a = nullptr;  ///< The leading row of that side, if it has one.
  const Result* b = nullptr;
  Outcome outcome = Outcome::not_measured;
  FigurePair primary;             ///< The medians of the primary metric.
  std::optional<double> error_a;  ///< Half of the 95% interval over the median.
  std::optional<double> error_b;
  std::optional<double> time_ratio;  ///< B's time over A's, for the same work.
  std::optional<double> spread;      ///< The change that two runs of one build may show.
  std::optional<double> run_range;   ///< Of both sides' medians, if there are enough runs to tell.
  std::vector<FigurePair> changed;   ///< What makes the outcome `changed`.
  bool within_spread = false;        ///< It moved by the minimum effect, but not past `spread`.
  bool by_allowance = false;         ///< That spread is a fixed one, and was not measured.
  bool broke = false;                ///< B newly fails, or has lost a speed that A measured.
  bool is_missing = false;           ///< A has it, and B's newest commit does not.
  bool regression = false;

  [[nodiscard]] const Result& row() const { return b == nullptr ? *a : *b; }
  [[nodiscard]] bool is_matched() const { return a != nullptr && b != nullptr; }
  [[nodiscard]] bool status_changed() const { return is_matched() && a->status != b->status; }
};

/// Those that have figures.
Rows measured_rows(Rows rows);

/// All but whether it is a regression, which also depends on the other rows.
RowChange judge(const Match& match, double minimum_effect);

/// Whether two SM clocks are further apart than they drift.
bool clocks_differ(double a_mhz, double b_mhz);

}  // namespace warpgauge::report
