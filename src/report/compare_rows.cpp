#include "report/compare_rows.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "core/statistics.hpp"
#include "report/host_rows.hpp"
#include "report/language.hpp"
#include "report/notes.hpp"
#include "report/quantities.hpp"

namespace warpgauge::report {
namespace {

template <size_t N>
bool ends_in(std::string_view name, const std::array<const char*, N>& units) {
  return std::ranges::any_of(units, [&](const char* unit) { return name.ends_with(unit); });
}

bool is_time(std::string_view name) {
  return ends_in(name, std::array{"_us", "_ns", "_ms", "_cycles"});
}

bool is_speed(std::string_view name) {
  return is_time(name) ||
         ends_in(name, std::array{"_gbs", "gflops", "gops", "per_clock_per_sm", "_per_s"});
}

Rows measured_rows(Rows rows) {
  std::erase_if(rows, [](const Result* row) { return !row->was_measured(); });
  return rows;
}

/// What the repeats of a row say about one metric.
struct Readings {
  std::vector<double> samples;  ///< Of them all.
  std::vector<double> medians;  ///< One for each.

  Readings(const Rows& rows, const std::string& name) {
    for (const Result* row : rows) {
      if (row->primary == name && !row->samples.empty()) {
        samples.insert(samples.end(), row->samples.begin(), row->samples.end());
        medians.push_back(estimate(row->samples).median);
      } else if (const auto value = row->find_metric(name)) {
        medians.push_back(*value);
      }
    }
  }

  [[nodiscard]] std::optional<double> median() const {
    if (medians.empty()) return std::nullopt;
    return estimate(samples.empty() ? medians : samples).median;
  }

  [[nodiscard]] std::optional<double> error() const {
    if (samples.size() < 2) return std::nullopt;
    return std::abs(estimate(samples).relative_error());
  }
};

bool overlap(const std::vector<double>& a, const std::vector<double>& b) {
  if (a.empty() || b.empty()) return false;
  const Estimate x = estimate(a);
  const Estimate y = estimate(b);
  return x.low <= y.high && y.low <= x.high;
}

void judge_speed(const Readings& a, const Readings& b, bool is_rate, double minimum_effect,
                 RowChange& change) {
  // A's rate over B's is B's time over A's, so rates are times with the sides swapped.
  const Readings& over = is_rate ? a : b;
  const Readings& under = is_rate ? b : a;
  const double ratio = over.median().value_or(0) / under.median().value_or(0);
  if (std::isnormal(ratio) && ratio > 0) change.time_ratio = ratio;
  const Verdict verdict = compare_times(over.samples, under.samples, minimum_effect);
  if (verdict == Verdict::same) {
    change.outcome = Outcome::same;
  } else if (verdict == Verdict::inconclusive || overlap(a.medians, b.medians)) {
    // Samples of one run share its luck, so the runs themselves have to be apart too.
    change.outcome = Outcome::inconclusive;
  } else {
    change.outcome = verdict == Verdict::faster ? Outcome::faster : Outcome::slower;
  }
}

/// Takes back a verdict that another process of the same build could have earned.
void allow_for_host(const Readings& a, const Readings& b, RowChange& change) {
  const bool moved = change.outcome == Outcome::slower || change.outcome == Outcome::faster;
  if (!moved || !change.time_ratio) return;
  const double effect = host_effect(a.medians, b.medians);
  if (std::max(*change.time_ratio, 1 / *change.time_ratio) >= 1 + effect) return;
  change.outcome = Outcome::inconclusive;
  change.within_host_noise = true;
  change.notes.push_back(
      tr("depends on the host, so a change under {:.0f}% is inconclusive", 100 * effect));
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
  const Result& last = *(rows_b.empty() ? rows_a : rows_b).back();
  const Readings a(rows_a, last.primary);
  const Readings b(rows_b, last.primary);
  change.primary = {last.primary, a.median(), b.median()};
  change.error_a = a.error();
  change.error_b = b.error();
  if (rows_a.empty() || rows_b.empty()) return;
  if (!is_speed(last.primary)) return judge_facts(rows_a, rows_b, minimum_effect, change);
  const bool is_rate = last.better.empty() ? !is_time(last.primary) : last.better == "higher";
  judge_speed(a, b, is_rate, minimum_effect, change);
  if (depends_on_host(last)) allow_for_host(a, b, change);
}

/// A failure is old only if every repeat of A failed, and a wrong result only if one was wrong.
bool is_old_failure(const Match& match) {
  const auto has_wrong = [](const Rows& rows) {
    return std::ranges::find(rows, Status::wrong, &Result::status) != rows.end();
  };
  return !match.a.empty() && std::ranges::all_of(match.a, is_failure, &Result::status) &&
         (has_wrong(match.a) || !has_wrong(match.b));
}

bool broke(const Match& match, const RowChange& change) {
  if (change.b == nullptr) return false;
  if (match.lost_mode) return true;
  if (is_failure(change.b->status)) return !is_old_failure(match);
  const Rows measured_a = measured_rows(match.a);
  return !measured_a.empty() && is_speed(measured_a.back()->primary) && !change.b->was_measured();
}

void note_side(std::string_view side, const Rows& repeats, std::vector<std::string>& notes) {
  std::set<std::string> warnings;
  size_t failures = 0;
  for (const Result* row : repeats) {
    failures += is_failure(row->status) ? 1 : 0;
    for (const Note& note : notes_of(*row)) {
      if (note.is_warning) warnings.insert(note.text);
    }
  }
  if (failures > 0 && failures < repeats.size()) {
    warnings.insert(tr("{} of {} repeats failed", failures, repeats.size()));
  }
  if (const size_t measured = measured_rows(repeats).size();
      measured > 0 && measured + failures < repeats.size()) {
    warnings.insert(
        tr("{} of {} repeats not measured", repeats.size() - measured - failures, repeats.size()));
  }
  for (const std::string& text : warnings) notes.push_back(tr("{} in {}", text, side));
}

void note_contrasts(const Match& match, RowChange& change) {
  const Result& a = *change.a;
  const Result& b = *change.b;
  if (a.settings != b.settings) {
    const auto words = [](const Params& given) {
      return given.empty() ? tr("the defaults") : to_string(given);
    };
    change.notes.push_back(tr("{} in A, {} in B", words(a.settings), words(b.settings)));
  }
  if (!a.sass.empty() && !b.sass.empty() && a.sass != b.sass) {
    change.notes.emplace_back(tr("the machine code differs"));
  }
  const auto clock_a = Readings(match.a, metric::kClock).median();
  const auto clock_b = Readings(match.b, metric::kClock).median();
  if (clock_a && clock_b && clocks_differ(*clock_a, *clock_b)) {
    change.notes.push_back(*clock_b < *clock_a ? tr("a lower SM clock in B")
                                               : tr("a higher SM clock in B"));
  }
}

}  // namespace

std::string name_of(Outcome outcome) {
  constexpr std::array kNames{"slower",    "faster",       "same",   "inconclusive", "changed",
                              "unchanged", "not_measured", "only_a", "only_b"};
  return kNames.at(static_cast<size_t>(outcome));
}

void discount_lone_points(std::vector<RowChange>& rows) {
  std::map<std::string, std::vector<RowChange*>> curves;
  for (RowChange& change : rows) {
    const Result& row = change.row();
    if (!change.time_ratio || row.axis.empty() || !depends_on_host(row)) continue;
    Params series = row.params;
    series.set(row.axis, false);
    curves[row.benchmark + series.key() + row.settings.key()].push_back(&change);
  }
  for (const auto& [key, points] : curves) {
    for (const Outcome outcome : {Outcome::slower, Outcome::faster}) {
      if (points.size() == 1 || std::ranges::count(points, outcome, &RowChange::outcome) != 1)
        continue;
      RowChange& lone = **std::ranges::find(points, outcome, &RowChange::outcome);
      lone.outcome = Outcome::inconclusive;
      lone.within_host_noise = true;
      lone.regression = lone.broke;
      lone.notes.push_back(tr("depends on the host, and no other point of its curve moved as far"));
    }
  }
}

bool clocks_differ(double a_mhz, double b_mhz) {
  constexpr double kDrift = 0.01;
  return std::abs(a_mhz - b_mhz) > kDrift * std::min(a_mhz, b_mhz);
}

RowChange judge(const Match& match, double minimum_effect, double limit) {
  RowChange change{
      .a = leading_row(match.a), .b = leading_row(match.b), .obstacle = match.obstacle};
  judge_figures(measured_rows(match.a), measured_rows(match.b), minimum_effect, change);
  if (!match.obstacle.empty()) change.notes.push_back(tr(match.obstacle));
  note_side("A", match.a, change.notes);
  note_side("B", match.b, change.notes);
  if (change.is_matched()) {
    note_contrasts(match, change);
  } else {
    change.outcome = change.a == nullptr ? Outcome::only_b : Outcome::only_a;
  }
  change.broke = broke(match, change);
  // A slower row has no ratio only if one of its medians is 0, which is past any limit.
  const bool past_limit = !change.time_ratio || *change.time_ratio >= 1 + limit;
  change.regression = change.broke || (change.outcome == Outcome::slower && past_limit);
  return change;
}

}  // namespace warpgauge::report
