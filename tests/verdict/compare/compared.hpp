#pragma once

#include <string>
#include <utility>
#include <vector>

#include "report/views/compare/changes.hpp"
#include "results/fixtures.hpp"

namespace warpgauge::testing {

inline const report::CompareRules kGate{.limit = 0.05};

/// Two sides with their comparison, which points into them.
struct Compared {
  report::Side a;
  report::Side b;
  report::Changes changes;

  Compared(ResultSet first, ResultSet second, const report::CompareRules& rules = kGate)
      : a{"before", std::move(first)},
        b{"after", std::move(second)},
        changes(report::compare(a, b, rules)) {}

  [[nodiscard]] std::vector<report::Outcome> outcomes() const {
    std::vector<report::Outcome> all;
    all.reserve(changes.rows.size());
    for (const report::RowChange& row : changes.rows) all.push_back(row.outcome);
    return all;
  }
  [[nodiscard]] const report::RowChange& first() const { return changes.rows.at(0); }
  [[nodiscard]] std::string screen() const { return render_changes_terminal(changes, false); }
  [[nodiscard]] std::string as(ReportFormat format) const {
    return render_changes(changes, format);
  }
};

inline Compared pair_of(const Result& a, const Result& b,
                        const report::CompareRules& rules = kGate) {
  return {one_run({a}), one_run({b}), rules};
}

inline Result timed(double time_us, int64_t tokens = 16) {
  return kernel_row("cuda", time_us, tokens);
}

}  // namespace warpgauge::testing
