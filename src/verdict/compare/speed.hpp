#pragma once

// Whether a time or a rate moved further than two runs of one build would.

#include <optional>
#include <string>
#include <vector>

#include "verdict/compare/rows.hpp"

namespace warpgauge::report {

/// What the repeats of a row say about one metric.
struct Readings {
  std::vector<double> samples;  ///< Of them all.
  std::vector<double> medians;  ///< One for each.
  double usual_spread = 0;      ///< The widest of theirs.

  Readings(const Rows& rows, const std::string& name);

  /// Each repeat counts once, however many samples it has.
  [[nodiscard]] std::optional<double> median() const;

  /// Half of the samples' 95% interval over their median.
  [[nodiscard]] std::optional<double> error() const;
};

/// Sets the outcome, the ratio and the spread of `change`. Both sides have the primary metric of
/// `baseline`, which is one of A's repeats.
void judge_speed(const Result& baseline, const Readings& a, const Readings& b,
                 double minimum_effect, RowChange& change);

/// Widens the spread of the points whose place in their curve makes them move further.
void allow_for_curves(std::vector<RowChange>& rows);

/// Widens the spread of the rows of a peer that autotunes, unless more of them moved one way than
/// autotuning explains.
void allow_for_tuning(std::vector<RowChange>& rows);

}  // namespace warpgauge::report
