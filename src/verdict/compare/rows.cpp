#include "verdict/compare/rows.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "core/marks.hpp"
#include "core/statistics.hpp"
#include "results/units.hpp"
#include "verdict/compare/speed.hpp"
#include "verdict/run_spread.hpp"

namespace warpgauge::report {
namespace {

bool overlap(const std::vector<double>& a, const std::vector<double>& b) {
  if (a.empty() || b.empty()) return false;
  const Estimate x = estimate(a);
  const Estimate y = estimate(b);
  return x.low <= y.high && y.low <= x.high;
}

bool figures_differ(const std::string& name, double a, double b, double minimum_effect) {
  if (a == b) return false;
  const double gap = std::abs(a - b);
  // In points, since a share near 0 is all noise when it is taken relative to itself.
  if (name.ends_with("_percent") || name.starts_with("percent_"))
    return gap >= 100 * minimum_effect;
  const bool is_count = !is_speed(name) && !has_stem_and_unit(name);
  return is_count || gap >= minimum_effect * std::min(std::abs(a), std::abs(b));
}

/// A sampled row is about its primary metric, and any other about all that it has.
std::set<std::string> subjects_of(const Result& a, const Result& b) {
  std::set<std::string> names;
  for (const Result* row : {&a, &b}) {
    if (!row->primary.empty()) {
      names.insert(row->primary);
      continue;
    }
    for (const auto& [name, value] : row->metrics) names.insert(name);
  }
  for (const char* cost : {metric::kCompileCost, metric::kMeasureCost}) names.erase(cost);
  return names;
}

void judge_facts(const Rows& rows_a, const Rows& rows_b, double minimum_effect, RowChange& change) {
  for (const std::string& name : subjects_of(*rows_a.back(), *rows_b.back())) {
    const Readings a(rows_a, name);
    const Readings b(rows_b, name);
    const FigurePair pair{name, a.median(), b.median()};
    const bool differs = pair.a && pair.b ? figures_differ(name, *pair.a, *pair.b, minimum_effect)
                                          : pair.a != pair.b;
    if (differs && !overlap(a.samples, b.samples)) change.changed.push_back(pair);
  }
  change.outcome = change.changed.empty() ? Outcome::unchanged : Outcome::changed;
}

void judge_figures(const Rows& rows_a, const Rows& rows_b, double minimum_effect,
                   RowChange& change) {
  if (rows_a.empty() && rows_b.empty()) return;
  const Result& subject = *(rows_a.empty() ? rows_b : rows_a).back();
  const Readings a(rows_a, subject.primary);
  const Readings b(rows_b, subject.primary);
  change.primary = {subject.primary, a.median(), b.median()};
  change.error_a = a.error();
  change.error_b = b.error();
  if (rows_a.empty() || rows_b.empty()) return;
  if (!is_speed(subject.primary)) return judge_facts(rows_a, rows_b, minimum_effect, change);
  if (change.primary.a && change.primary.b) judge_speed(subject, a, b, minimum_effect, change);
}

bool has_busy_row(const Match& match) {
  const auto busy = [](const Result* row) { return is_busy(*row); };
  return std::ranges::any_of(match.a, busy) || std::ranges::any_of(match.b, busy);
}

/// Its medians are shown, and nothing is made of them.
void withhold_verdict(RowChange& change) {
  change.outcome = Outcome::busy;
  change.time_ratio.reset();
  change.spread.reset();
  change.within_spread = false;
  change.by_allowance = false;
  change.changed.clear();
}

/// A failure is old only if every repeat of A failed, and a wrong result only if one was wrong.
bool is_old_failure(const Match& match) {
  const auto has_wrong = [](const Rows& rows) {
    return std::ranges::find(rows, Status::wrong, &Result::status) != rows.end();
  };
  return !match.a.empty() && std::ranges::all_of(match.a, is_failure, &Result::status) &&
         (has_wrong(match.a) || !has_wrong(match.b));
}

/// Its time is that of less work than the case asks for.
bool is_impossible(const Result* row) {
  return row->status == Status::unverified && row->flags.contains(RowFlag::above_limit);
}

bool broke(const Match& match, const RowChange& change) {
  if (change.b == nullptr) return false;
  if (std::ranges::all_of(match.b, [](const Result* row) { return is_spoilt_by_load(*row); }))
    return false;
  if (match.lost_mode) return true;
  if (is_failure(change.b->status)) return !is_old_failure(match);
  if (change.a != nullptr && std::ranges::any_of(match.b, is_impossible) &&
      std::ranges::none_of(match.a, is_impossible)) {
    return true;
  }
  return is_speed(change.primary.metric) && change.primary.a && !change.primary.b;
}

}  // namespace

std::string name_of(Outcome outcome) {
  constexpr std::array kNames{"slower",    "faster",       "same", "inconclusive", "changed",
                              "unchanged", "not_measured", "busy", "only_a",       "only_b"};
  return kNames.at(static_cast<size_t>(outcome));
}

bool clocks_differ(double a_mhz, double b_mhz) {
  constexpr double kDrift = 0.01;
  return std::abs(a_mhz - b_mhz) > kDrift * std::min(a_mhz, b_mhz);
}

Rows measured_rows(Rows rows) {
  std::erase_if(rows, [](const Result* row) { return !row->was_measured(); });
  return rows;
}

RowChange judge(const Match& match, double minimum_effect) {
  RowChange change{.match = match, .a = leading_row(match.a), .b = leading_row(match.b)};
  judge_figures(measured_rows(match.a), measured_rows(match.b), minimum_effect, change);
  if (!change.is_matched())
    change.outcome = change.a == nullptr ? Outcome::only_b : Outcome::only_a;
  if (change.b != nullptr && has_busy_row(match)) withhold_verdict(change);
  change.broke = broke(match, change);
  change.is_missing = change.a != nullptr && (change.b == nullptr || match.is_outdated);
  return change;
}

}  // namespace warpgauge::report
