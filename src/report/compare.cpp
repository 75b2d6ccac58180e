#include "report/compare.hpp"

#include <algorithm>
#include <set>

#include "core/marks.hpp"
#include "core/text.hpp"
#include "report/compare_parts.hpp"
#include "report/compare_repeats.hpp"
#include "report/compare_speed.hpp"
#include "report/figures.hpp"
#include "report/language.hpp"
#include "report/writers.hpp"

namespace warpgauge::report {
namespace {

void add_warnings(std::string_view letter, const Side& side, const RunHistory& history,
                  std::vector<std::string>& warnings) {
  warnings.insert(warnings.end(), side.results.warnings.begin(), side.results.warnings.end());
  if (history.superseded() == 0) return;
  warnings.push_back(tr("left out of {}: {} that a newer build measured again", letter,
                        format_count(history.superseded(), "row")));
}

std::string probe_case_of(const Result& row) {
  const Params& params = row.whole ? row.whole->params : row.params;
  return join({row.benchmark, row.impl, params.key(), row.settings.key()}, "\n\n");
}

/// Two attempts at a probe need not infer the same findings, and a crash leaves a row that no other
/// attempt has. So once B has a sound attempt, such a row is not missing from it, and one that a
/// busy GPU or an older commit left in B is replaced.
void settle_probes(std::vector<RowChange>& rows) {
  std::set<std::string> sound_in_b;
  for (const RowChange& row : rows) {
    if (row.b != nullptr && row.b->whole && !is_busy(*row.b) && !row.is_outdated)
      sound_in_b.insert(probe_case_of(*row.b));
  }
  const auto is_settled = [&](const RowChange& change) {
    const Result& row = change.row();
    return (!row.finding.empty() || !row.was_measured()) && sound_in_b.contains(probe_case_of(row));
  };
  std::erase_if(rows, [&](const RowChange& row) {
    return row.b != nullptr && (row.is_outdated || is_spoilt_by_load(*row.b)) && is_settled(row);
  });
  for (RowChange& row : rows) row.is_missing = row.is_missing && !is_settled(row);
}

void mark_regression(const CompareRules& rules, RowChange& row) {
  // A slower row has no ratio only if one of its medians is 0, which is past any limit.
  const bool past_limit = !row.time_ratio || *row.time_ratio >= 1 + rules.bar();
  row.regression = row.broke || (row.outcome == Outcome::slower && past_limit) ||
                   (row.is_missing && rules.limit && !rules.allow_missing);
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
  RunHistory history_a(a.results, rules.bar());
  RunHistory history_b(b.results, rules.bar());
  for (const Match& match : match_rows(a.results, b.results, rules.across_settings)) {
    for (const Match& one_card : match_cards(match, history_a, history_b))
      changes.rows.push_back(judge(one_card, rules.minimum_effect));
  }
  allow_for_curves(changes.rows);
  allow_for_tuning(changes.rows);
  settle_probes(changes.rows);
  for (RowChange& row : changes.rows) {
    mark_regression(rules, row);
    const double percent = 100 * row.spread.value_or(0);
    if (row.by_allowance) {
      row.notes.push_back(tr("within the fixed allowance of {:.0f}% for its kind", percent));
    } else if (row.within_spread) {
      row.notes.push_back(tr("may move by {:.0f}% between runs", percent));
    }
  }
  changes.differences = find_differences(a.results, b.results, changes.rows);
  add_warnings("A", a, history_a, changes.warnings);
  add_warnings("B", b, history_b, changes.warnings);
  changes.gate = gate_of(changes);
  return changes;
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
