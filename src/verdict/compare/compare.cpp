#include "verdict/compare/compare.hpp"

#include <algorithm>
#include <iterator>
#include <set>

#include "core/marks.hpp"
#include "core/text.hpp"
#include "verdict/compare/gate.hpp"
#include "verdict/compare/repeats.hpp"
#include "verdict/compare/speed.hpp"

namespace warpgauge::report {
namespace {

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
    if (row.b != nullptr && row.b->whole && !is_busy(*row.b) && !row.match.is_outdated)
      sound_in_b.insert(probe_case_of(*row.b));
  }
  const auto is_settled = [&](const RowChange& change) {
    const Result& row = change.row();
    return (!row.finding.empty() || !row.was_measured()) && sound_in_b.contains(probe_case_of(row));
  };
  std::erase_if(rows, [&](const RowChange& row) {
    return row.b != nullptr && (row.match.is_outdated || is_spoilt_by_load(*row.b)) &&
           is_settled(row);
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
    side->shared_runs = std::erase_if(results.runs, is_shared);
    if (side->shared_runs == 0) continue;
    std::erase_if(results.results, [&](const Result& row) { return ids.contains(row.run); });
  }
}

Changes compare(const Side& a, const Side& b, const CompareRules& rules) {
  Changes changes{.a = &a, .b = &b, .rules = rules};
  RunHistory history_a(a.results, rules.bar());
  RunHistory history_b(b.results, rules.bar());
  std::vector<Match> matches;
  for (const Match& match : match_rows(a.results, b.results, rules.across_settings))
    std::ranges::move(match_cards(match, history_a, history_b), std::back_inserter(matches));
  pair_sms_by_rank(matches);
  for (const Match& match : matches) changes.rows.push_back(judge(match, rules.minimum_effect));
  allow_for_curves(changes.rows);
  allow_for_tuning(changes.rows);
  settle_probes(changes.rows);
  // Only now, as a few rows of a peer would be excused what all of its rows together are not.
  std::erase_if(changes.rows, [&](const RowChange& row) {
    return !rules.benchmarks.empty() && !rules.benchmarks.contains(row.row().benchmark);
  });
  if (!has_published_side(changes)) {
    for (RowChange& row : changes.rows) mark_regression(rules, row);
  }
  changes.superseded_a = history_a.superseded();
  changes.superseded_b = history_b.superseded();
  changes.gate = gate_of(changes);
  return changes;
}

}  // namespace warpgauge::report
