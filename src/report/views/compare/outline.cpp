#include "report/views/compare/outline.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "report/document/describe.hpp"
#include "report/document/figures.hpp"
#include "report/document/language.hpp"
#include "report/document/notes.hpp"
#include "report/sections/curves.hpp"
#include "report/sections/headlines.hpp"
#include "report/sections/size_plots.hpp"
#include "report/sections/summary.hpp"
#include "report/sections/table_parts.hpp"
#include "report/views/compare/changes.hpp"
#include "verdict/compare/means.hpp"
#include "verdict/compare/repeats.hpp"
#include "verdict/compare/speed.hpp"
#include "verdict/run_spread.hpp"

namespace warpgauge::report {
namespace {

/// The changes on each card of B, so that a good card cannot hide a poor one. None if there are
/// more than a page has room for.
std::vector<ChangeList> by_card(const Changes& changes) {
  constexpr size_t kMostCards = 8;
  ChangeList all;
  for (const RowChange& change : changes.rows) all.push_back(&change);
  std::vector<ChangeList> cards =
      split_by(all, [](const RowChange& change) { return card_of_b(change.match); });
  std::erase_if(cards, [](const ChangeList& card) {
    return std::ranges::all_of(card, [](const RowChange* change) { return change->b == nullptr; });
  });
  return cards.size() > kMostCards ? std::vector<ChangeList>() : cards;
}

/// Empty if B has no other.
std::string name_card(const ChangeList& card) {
  const RunInfo* run = card.front()->match.card_b;
  return run == nullptr ? "" : tr("GPU {} of run {}", run->device.index, run->id);
}

using Owners = std::unordered_map<const Result*, const RowChange*>;

Owners owners_of(const ChangeList& card, Rows Match::* side) {
  Owners owners;
  for (const RowChange* change : card) {
    for (const Result* row : change->match.*side) owners[row] = change;
  }
  return owners;
}

/// Of the rows that were compared, and so not of an older build or another card.
std::vector<Headline> headlines_among(const ResultSet& results, const Owners& compared) {
  std::vector<RunRows> runs = group_by_run(results);
  std::vector<const RunRows*> all;
  for (RunRows& run : runs) {
    for (BenchmarkRows& benchmark : run.benchmarks)
      std::erase_if(benchmark.rows, [&](const Result* row) { return !compared.contains(row); });
    all.push_back(&run);
  }
  std::vector<Headline> headlines = headlines_of(all);
  for (Headline& headline : headlines) headline.run = nullptr;
  return headlines;
}

Cell speedup_cell(const Headline& headline, const RowChange& change, double a, double b) {
  Cell cell = ratio_cell(is_time(headline.metric) ? a / b : b / a);
  if (change.primary.metric != headline.metric) return cell;
  if (change.outcome == Outcome::faster) cell.tone = Tone::good;
  if (change.outcome == Outcome::slower) cell.tone = change.regression ? Tone::bad : Tone::warning;
  return cell;
}

RowGroup headline_rows(const Changes& changes, const ChangeList& card, Legend& legend) {
  const Owners in_a = owners_of(card, &Match::a);
  const Owners in_b = owners_of(card, &Match::b);
  const std::vector<Headline> of_a = headlines_among(changes.a->results, in_a);
  RowGroup group{.title = name_card(card)};
  for (const Headline& headline : headlines_among(changes.b->results, in_b)) {
    const RowChange& change = *in_b.at(headline.row);
    const Rows rows_b = measured_rows(change.match.b);
    Rows rows_a = measured_rows(change.match.a);
    // Another card may have measured it in another way, such as over a smaller buffer.
    if (const auto own = std::ranges::find(of_a, headline.label, &Headline::label);
        rows_a.empty() && own != of_a.end()) {
      rows_a = measured_rows(in_a.at(own->row)->match.a);
    }
    const auto a = Readings(rows_a, headline.metric).median();
    const auto b = Readings(rows_b, headline.metric).median();
    if (!a || !b) continue;
    std::vector<Note> notes;
    for (const auto& [side, row] : {std::pair{"A", rows_a.back()}, {"B", rows_b.back()}}) {
      if (const std::string doubts = describe_doubts(*row); !doubts.empty())
        notes.push_back({tr("{} in {}", doubts, side), true});
    }
    const bool is_busy = change.outcome == Outcome::busy;
    group.rows.push_back({{{headline.label},
                           {headline.format(*a), a},
                           {headline.format(*b), b},
                           is_busy ? Cell{} : speedup_cell(headline, change, *a, *b),
                           legend.mark(notes)}});
  }
  return group;
}

/// `changes` are those of one benchmark on one card.
Plots overlays(const ChangeList& changes, const std::vector<std::string>& names) {
  Owners owners;
  Rows rows;
  bool by_rank = false;
  for (const RowChange* change : changes) {
    if (!change->is_matched() || !change->a->was_measured() || !change->b->was_measured()) continue;
    if (!is_speed(change->primary.metric)) continue;
    owners[rows.emplace_back(change->b)] = change;
    by_rank = by_rank || change->match.by_rank;
  }
  if (rows.empty()) return {};
  const Sides sides{names, [&](const Result& row, size_t side) {
                      const Match& match = owners.at(&row)->match;
                      return measured_rows(side == 0 ? match.a : match.b);
                    }};
  if (rows.front()->kind == BenchmarkKind::kernel) return size_plots(rows, sides);
  return overlays_of(ProbeRows({.rows = rows}), sides, by_rank);
}

}  // namespace

std::vector<std::string> side_names(const Changes& changes) {
  const std::vector<std::string> a = cards_of(changes.a->results);
  const std::vector<std::string> b = cards_of(changes.b->results);
  const bool by_cards = a.size() == 1 && b.size() == 1 && a != b;
  return {tr("{} ({})", "A", by_cards ? a.front() : changes.a->name),
          tr("{} ({})", "B", by_cards ? b.front() : changes.b->name)};
}

Table headlines_table(const Changes& changes) {
  Table table{.columns = {{""},
                          {"A", ColumnKind::number},
                          {"B", ColumnKind::number},
                          {tr("speed-up"), ColumnKind::number},
                          {tr("notes")}}};
  Legend legend;
  for (const ChangeList& card : by_card(changes))
    add_unless_empty(table, headline_rows(changes, card, legend));
  finish(table, legend);
  return table;
}

std::vector<Section> curve_sections(const Changes& changes) {
  const std::vector<std::string> names = side_names(changes);
  std::map<std::string, Plots> by_group;
  for (const ChangeList& card : by_card(changes)) {
    for (const ChangeList& rows :
         split_by(card, [](const RowChange& change) { return change.row().benchmark; })) {
      for (Chart& chart : overlays(rows, names).charts) {
        chart.subject = join_known({chart.subject, name_card(card)}, tr("; "));
        const std::string& name = rows.front()->row().benchmark;
        by_group[name.substr(0, name.find('/'))].charts.push_back(std::move(chart));
      }
    }
  }
  std::vector<Section> sections;
  sections.reserve(by_group.size());
  for (auto& [name, plots] : by_group)
    sections.push_back({.level = 2, .title = name, .blocks = {std::move(plots)}});
  return sections;
}

}  // namespace warpgauge::report
