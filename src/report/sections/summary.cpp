#include "report/sections/summary.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "core/display.hpp"
#include "core/marks.hpp"
#include "core/text.hpp"
#include "report/document/describe.hpp"
#include "report/document/figures.hpp"
#include "report/document/language.hpp"
#include "report/document/notes.hpp"
#include "report/sections/beside.hpp"
#include "report/sections/headlines.hpp"
#include "report/sections/step/sections.hpp"
#include "report/sections/tiers.hpp"
#include "results/peaks.hpp"
#include "results/peers.hpp"
#include "results/references.hpp"
#include "results/sustained.hpp"

namespace warpgauge::report {
namespace {

/// More would push the rest out of view, and the table of runs has them all.
constexpr size_t kMostCards = 4;
constexpr size_t kMostKernels = 5;

using Runs = std::vector<const RunRows*>;

/// A healthy card reaches its power limit under a heavy kernel, and some probes seek it. A ceiling
/// or any other probe should not get there.
bool is_throttled_as_usual(const Result& row) {
  return row.throttle_reasons == std::vector<std::string>{kPowerCap} &&
         (row.kind == BenchmarkKind::kernel || display_of(row.benchmark).is_meant_to_throttle);
}

Highlight highlight_of(const Headline& headline, const Beside& beside) {
  const Result& row = *headline.row;
  const Cell share = percent_cell(percent_of_peak(row, peaks_of(*headline.run)));
  std::string detail =
      join_known({share.value ? tr("{} of peak", share.text) : "", headline.remark}, tr(", "));
  if (detail.empty()) detail = row.benchmark;
  if (const auto recorded = beside.figure(headline.run->info, row, headline.metric)) {
    detail += tr("; ") + tr("reference {}", headline.format(*recorded));
    if (published_note(beside.counterpart(headline.run->info, row)->run))
      detail += tr(", ") + tr("published by others and unreviewed");
  }
  if (const std::string doubts = describe_doubts(row); !doubts.empty()) {
    detail += tr("; ") + doubts;
  }
  return {headline.label, headline.format(headline.figure), detail};
}

/// A mean over all sizes would mostly tell how many small cases the run had.
std::optional<Standing> standing_at_largest_sizes(const Runs& runs) {
  const auto time_of = [](const Case& each) {
    const Result* ours = fastest_row(each, is_ours);
    return ours == nullptr ? std::nullopt : ours->find_metric(metric::kTime);
  };
  std::map<std::string, const Case*> longest;
  for (const RunRows* run : runs) {
    for (const BenchmarkRows& benchmark : run->benchmarks) {
      for (const Case& each : benchmark.cases) {
        if (fastest_row(each, is_peer) == nullptr) continue;
        const Case*& kept = longest.try_emplace(benchmark.name, &each).first->second;
        if (time_of(each) >= time_of(*kept)) kept = &each;
      }
    }
  }
  RunRows largest;
  for (const auto& [name, each] : longest) largest.benchmarks.push_back({.cases = {*each}});
  return standing_of_operators({&largest});
}

std::vector<Highlight> highlights_of(const Runs& runs, const Beside& beside) {
  std::vector<Highlight> highlights;
  for (const RunRows* run : runs)
    std::ranges::move(step_highlights(steps_of(*run)), std::back_inserter(highlights));
  for (const Headline& headline : headlines_of(runs))
    highlights.push_back(highlight_of(headline, beside));
  const auto largest = standing_at_largest_sizes(runs);
  if (const auto standing = standing_of_operators(runs); standing && largest) {
    highlights.push_back(
        {tr("Operators against the best peer"), ratio_cell(largest->geomean).text,
         tr("geometric mean at their largest sizes; the lowest of {} is {}",
            format_count(standing->cases, "case"), ratio_cell(standing->lowest).text)});
  }
  return highlights;
}

bool failed_check(const RunRows* run) { return run->info != nullptr && run->info->failed_check(); }

/// "12 ok, 1 wrong; 2 rows throttled", in the tone of the worst.
Cell describe_state(const Runs& runs) {
  Rows rows;
  for (const RunRows* run : runs) rows.insert(rows.end(), run->rows.begin(), run->rows.end());
  Cell state = describe_counts(rows);
  std::map<std::string, size_t> rows_by_warning;
  for (const Result* row : rows) {
    for (const Note& note : notes_without_throttling(*row)) {
      // The counts have the unverified ones.
      if (note.is_warning && note.text != describe_status(row->status).text)
        ++rows_by_warning[note.text];
    }
  }
  for (const auto& [warning, count] : rows_by_warning) {
    state.text += tr("; ") + tr("{} marked {}", count_cell(count).text, warning);
    state.tone = std::max(state.tone, Tone::warning);
  }
  if (const Paragraph throttled = describe_throttled(rows); !throttled.text.empty()) {
    state.text += tr("; ") + throttled.text;
    state.tone = std::max(state.tone, throttled.tone);
  }
  if (std::ranges::any_of(runs, failed_check)) {
    state.text += tr("; ") + tr("the health check failed");
    state.tone = Tone::bad;
  }
  return state;
}

Summary summary_of(const Runs& runs, const Beside& beside, bool among_others, bool has_warnings) {
  const RunRows& first = *runs.front();
  std::vector<std::string> parts;
  if (first.info != nullptr) {
    parts.push_back(describe_device(first.info->device));
    if (among_others) parts.push_back(tr("run {}", first.id));
  }
  if (runs.size() > 1) parts.push_back(tr("the best of {}", format_count(runs.size(), "run")));
  return {.title = describe_run(first),
          .subtitle = join_known(parts, tr("; ")),
          .state = whether_anything_is_off(runs, has_warnings),
          .highlights = highlights_of(runs, beside)};
}

/// Two cards of one model stay apart, so that a good one cannot hide a poor one.
std::vector<Runs> by_card(const std::vector<PlacedRun>& runs) {
  std::vector<Runs> cards;
  std::map<std::pair<std::string, std::string>, size_t> places;
  for (const PlacedRun& run : runs) {
    const std::string uuid = run.rows->info == nullptr ? "" : run.rows->info->device.uuid;
    const auto [place, is_new] = places.try_emplace({describe_run(*run.rows), uuid}, cards.size());
    if (is_new) cards.emplace_back();
    cards[place->second].push_back(run.rows);
  }
  return cards;
}

/// The fastest of our rows in a case.
struct Laggard {
  double percent = 0;
  const Result* row = nullptr;
  const Case* its_case = nullptr;
  const PlacedRun* run = nullptr;
};

/// A launch-bound case is far from its ceiling whatever the kernel does.
std::optional<Laggard> worst_case(const BenchmarkRows& benchmark, const PlacedRun& run) {
  std::optional<Laggard> worst;
  for (const Case& each : benchmark.cases) {
    const Result* row = fastest_row(each, is_ours);
    if (row == nullptr || row->flags.contains(RowFlag::launch_bound)) continue;
    const auto percent = row->find_metric(metric::kOfCeiling);
    if (percent && (!worst || *percent < worst->percent)) worst = {*percent, row, &each, &run};
  }
  return worst;
}

Row laggard_row(const Laggard& laggard, const std::vector<Section>& sections, bool with_card) {
  const Result& result = *laggard.row;
  Cell name{result.benchmark};
  for (size_t i = laggard.run->section + 1; i < sections.size() && sections[i].level > 1; ++i) {
    if (sections[i].title == result.benchmark) name.section = i;
  }
  const auto comparison = compare_with_peer(result, fastest_row(*laggard.its_case, is_peer));
  return {{name,
           percent_cell(laggard.percent),
           percent_cell(SustainedRates(laggard.run->rows->rows).percent_for(result)),
           comparison ? ratio_cell(comparison->ratio) : Cell{},
           {comparison ? comparison->peer->impl : ""},
           {with_card ? describe_run(*laggard.run->rows) : ""},
           {describe_case(result) + (is_tier(result) ? ", " + result.impl : "")}}};
}

Table furthest_table(const std::vector<PlacedRun>& runs, const std::vector<Section>& sections) {
  std::map<std::pair<std::string, std::string>, Laggard> by_kernel_and_card;
  std::set<std::string> cards;
  for (const PlacedRun& run : runs) {
    for (const BenchmarkRows& benchmark : run.rows->benchmarks) {
      if (benchmark.kind != BenchmarkKind::kernel) continue;
      if (!display_of(benchmark.name).is_ranked_by_ceiling) continue;
      const auto worst = worst_case(benchmark, run);
      if (!worst) continue;
      const std::string& card = *cards.insert(describe_run(*run.rows)).first;
      Laggard& kept = by_kernel_and_card.try_emplace({benchmark.name, card}, *worst).first->second;
      if (worst->percent < kept.percent) kept = *worst;
    }
  }
  std::vector<Laggard> laggards;
  laggards.reserve(by_kernel_and_card.size());
  for (const auto& [key, laggard] : by_kernel_and_card) laggards.push_back(laggard);
  std::ranges::sort(laggards, {}, [](const Laggard& each) {
    return std::tie(each.percent, each.row->benchmark, each.run->section);
  });
  laggards.resize(std::min(laggards.size(), kMostKernels));
  Table table{.columns = {{tr("furthest from ceiling")},
                          {tr("% ceiling"), ColumnKind::meter},
                          {tr("% sustained"), ColumnKind::number},
                          {tr("ratio"), ColumnKind::number},
                          {tr("best peer")},
                          {tr("card")},
                          {tr("worst case"), ColumnKind::code}}};
  RowGroup& group = table.groups.emplace_back();
  for (const Laggard& laggard : laggards) {
    group.rows.push_back(laggard_row(laggard, sections, cards.size() > 1));
  }
  drop_empty_columns(table);
  return table;
}

/// "memory, op".
std::string groups_in(const RunRows& run) {
  std::set<std::string> groups;
  for (const BenchmarkRows& benchmark : run.benchmarks) {
    if (benchmark.kind == BenchmarkKind::ceiling) continue;
    groups.insert(benchmark.name.substr(0, benchmark.name.find('/')));
  }
  return join({groups.begin(), groups.end()}, tr(", "));
}

/// So that a failure in the last run of many is seen at the top.
Table runs_table(const std::vector<PlacedRun>& runs) {
  Table table{.columns = {{tr("run")}, {tr("rows")}, {tr("card")}, {tr("host")}, {tr("measured")}}};
  const auto host_of = [](const RunRows* run) {
    return run->info == nullptr ? "" : run->info->host;
  };
  std::set<std::string> hosts;
  std::set<std::string> cards;
  for (const PlacedRun& run : runs) {
    hosts.insert(host_of(run.rows));
    cards.insert(describe_run(*run.rows));
  }
  RowGroup& group = table.groups.emplace_back();
  for (const auto& [run, section] : runs) {
    group.rows.push_back({{{.text = run->id, .section = section},
                           describe_state({run}),
                           {cards.size() > 1 ? describe_run(*run) : ""},
                           {hosts.size() > 1 ? host_of(run) : ""},
                           {groups_in(*run)}}});
  }
  drop_empty_columns(table);
  return table;
}

}  // namespace

Paragraph describe_throttled(const Rows& rows) {
  size_t count = 0;
  bool is_usual = true;
  std::set<std::string> reasons;
  for (const Result* row : rows) {
    if (!is_throttled(*row)) continue;
    ++count;
    is_usual = is_usual && is_throttled_as_usual(*row);
    for (const std::string& reason : row->throttle_reasons) reasons.insert(tr_recorded(reason));
  }
  if (count == 0) return {};
  std::string text = tr("{} throttled", format_count(count, "row"));
  if (!reasons.empty())
    text = tr("{} ({})", text, join({reasons.begin(), reasons.end()}, tr(", ")));
  if (!is_usual) return {text, Tone::warning};
  return {tr("{}, which is normal under load", text), Tone::muted};
}

std::string describe_doubts(const Result& row) {
  return describe_warnings(is_throttled_as_usual(row) ? notes_without_throttling(row)
                                                      : notes_of(row));
}

Paragraph whether_anything_is_off(const Runs& runs, bool has_warnings) {
  const Cell state = describe_state(runs);
  const Tone tone = std::max(state.tone, has_warnings ? Tone::warning : Tone::plain);
  std::string verdict = tr("Nothing is off");
  if (tone == Tone::warning) verdict = tr("Read with care");
  if (state.tone < Tone::good) verdict = tr("Nothing was measured");
  if (tone == Tone::bad) verdict = tr("Something failed");
  return {tr("{}: {}", verdict, state.text), tone};
}

std::vector<Block> first_look(const std::vector<PlacedRun>& runs, const Beside& beside,
                              const std::vector<Section>& sections, bool has_warnings) {
  std::vector<Block> blocks;
  if (const std::vector<Runs> cards = by_card(runs); cards.size() <= kMostCards) {
    for (const Runs& card : cards)
      blocks.emplace_back(summary_of(card, beside, cards.size() > 1, has_warnings));
  }
  if (beside.chosen() != nullptr) {
    blocks.emplace_back(Paragraph{tr("Reference: {}", describe_reference(beside)),
                                  has_published(*beside.chosen()) ? Tone::warning : Tone::muted});
  }
  Table furthest = furthest_table(runs, sections);
  if (!furthest.groups.front().rows.empty()) blocks.emplace_back(std::move(furthest));
  if (runs.size() > 1) blocks.emplace_back(runs_table(runs));
  return blocks;
}

}  // namespace warpgauge::report
