#include "report/compare.hpp"

#include <algorithm>
#include <set>

#include "core/ceiling_rows.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "report/compare_parts.hpp"
#include "report/figures.hpp"
#include "report/language.hpp"
#include "report/writers.hpp"

namespace warpgauge::report {
namespace {

bool has_verdict(const RowChange& change) {
  return change.outcome == Outcome::slower || change.outcome == Outcome::faster ||
         change.outcome == Outcome::same;
}

bool is_ceiling(const RowChange& change) { return is_ceiling_benchmark(change.row().benchmark); }

Gate gate_of(const Changes& changes) {
  if (changes.regressions() > 0) return Gate::failed;
  // Every run of kernels measures the ceilings, so they match even when nothing else does.
  const bool only_ceilings = std::ranges::all_of(
      changes.rows, [](const RowChange& row) { return row.b == nullptr || is_ceiling(row); });
  const bool compared = std::ranges::any_of(changes.rows, [&](const RowChange& row) {
    return has_verdict(row) && (only_ceilings || !is_ceiling(row));
  });
  return compared ? Gate::passed : Gate::nothing_compared;
}

void add_warnings(std::string_view letter, const Side& side, std::vector<std::string>& warnings) {
  warnings.insert(warnings.end(), side.results.warnings.begin(), side.results.warnings.end());
  const std::vector<std::string> cards = cards_of(side.results);
  if (cards.size() < 2) return;
  warnings.push_back(tr("{} mixes kinds of card, whose rows are taken as repeats: {}", letter,
                        join(cards, tr(", "))));
}

std::string describe_failure(const Changes& changes, const std::string& limit) {
  const size_t broken = std::ranges::count_if(changes.rows, &RowChange::broke);
  const size_t slower = changes.regressions() - broken;
  std::vector<std::string> parts;
  if (slower > 0) parts.push_back(tr("{} slower by {} or more", slower, limit));
  if (broken > 0) parts.push_back(tr("{} newly failing or no longer measured", broken));
  return tr("Failed: {} ({}).", format_count(changes.regressions(), "regression"),
            join(parts, tr(", ")));
}

std::string describe_pass(const Changes& changes, double limit) {
  const size_t judged = std::ranges::count_if(changes.rows, has_verdict);
  const size_t doubtful = std::ranges::count_if(changes.rows, [&](const RowChange& row) {
    return row.outcome == Outcome::inconclusive && !row.within_host_noise &&
           row.time_ratio >= 1 + limit;
  });
  const size_t noisy = std::ranges::count_if(changes.rows, &RowChange::within_host_noise);
  std::vector<std::string> unjudged;
  const auto add = [&](size_t count, std::string_view what) {
    if (count > 0) unjudged.push_back(fmt::format("{} {}", format_count(count, "row"), what));
  };
  add(noisy, tr("within the host's noise"));
  add(changes.count(Outcome::inconclusive) - noisy,
      tr("inconclusive ({} with a median that much slower)", doubtful));
  add(changes.count(Outcome::only_a), tr("only in A"));
  add(changes.count(Outcome::only_b), tr("only in B"));
  const std::string passed = tr("Passed: no regression of {} in {}.", format_percentage(limit),
                                format_count(judged, "row"));
  return unjudged.empty() ? passed : tr("{} Not judged: {}.", passed, join(unjudged, tr("; ")));
}

}  // namespace

size_t Changes::count(Outcome outcome) const {
  return std::ranges::count(rows, outcome, &RowChange::outcome);
}

size_t Changes::regressions() const { return std::ranges::count_if(rows, &RowChange::regression); }

void part_shared_runs(Side& a, Side& b) {
  for (const auto& [side, other] : {std::pair{&a, &b}, {&b, &a}}) {
    std::set<std::string> ids;
    for (const RunInfo& run : other->results.runs) ids.insert(run.id);
    ResultSet& results = side->results;
    const auto is_shared = [&](const RunInfo& run) { return ids.contains(run.id); };
    if (std::ranges::all_of(results.runs, is_shared)) continue;
    const size_t dropped = std::erase_if(results.runs, is_shared);
    if (dropped == 0) continue;
    std::erase_if(results.results, [&](const Result& row) { return ids.contains(row.run); });
    results.warnings.push_back(tr("left out of {}: {} that {} has too", side->name,
                                  format_count(dropped, "run"), other->name));
  }
}

Changes compare(const Side& a, const Side& b, const CompareRules& rules) {
  Changes changes{.a = &a, .b = &b, .rules = rules};
  const double limit = rules.limit.value_or(rules.minimum_effect);
  for (const Match& match : match_rows(a.results, b.results, rules.across_settings)) {
    RowChange& row = changes.rows.emplace_back(judge(match, rules.minimum_effect, limit));
    if (rules.fail_on_missing && row.outcome == Outcome::only_a) row.broke = row.regression = true;
  }
  discount_lone_points(changes.rows);
  changes.differences = find_differences(a.results, b.results, changes.rows);
  add_warnings("A", a, changes.warnings);
  add_warnings("B", b, changes.warnings);
  changes.gate = gate_of(changes);
  return changes;
}

std::string describe_gate(const Changes& changes) {
  const double limit = changes.rules.limit.value_or(changes.rules.minimum_effect);
  if (changes.gate == Gate::passed) return describe_pass(changes, limit);
  if (changes.gate == Gate::failed) return describe_failure(changes, format_percentage(limit));
  if (std::ranges::none_of(changes.rows, &RowChange::is_matched)) {
    return tr("Nothing was compared: no row of A matches a row of B.");
  }
  if (std::ranges::any_of(changes.rows, has_verdict)) {
    return tr(
        "Nothing was compared: no row but the ceilings could be called faster, slower or the "
        "same.");
  }
  return tr("Nothing was compared: no row could be called faster, slower or the same.");
}

std::string render_changes(const Changes& changes, ReportFormat format) {
  if (format == ReportFormat::csv) return write_changes_csv(changes);
  if (format == ReportFormat::json) return write_changes_json(changes);
  return render_document(compose_changes_page(changes), format);
}

std::string render_changes_terminal(const Changes& changes, bool colour) {
  return write_terminal(compose_changes_screen(changes), colour);
}

}  // namespace warpgauge::report
