#include "report/views/overview.hpp"

#include <algorithm>
#include <utility>

#include "report/document/describe.hpp"
#include "report/document/figures.hpp"
#include "report/document/language.hpp"
#include "report/sections/beside.hpp"
#include "report/sections/headlines.hpp"
#include "report/sections/summary.hpp"
#include "report/sections/table_parts.hpp"
#include "report/sections/tables.hpp"
#include "report/write/writers.hpp"
#include "results/peaks.hpp"
#include "results/references.hpp"
#include "results/sustained.hpp"

namespace warpgauge {
namespace {

using namespace report;

Table card_table(const RunRows& run, const Beside& beside) {
  const Peaks peaks = peaks_of(run);
  Table table{.columns = {{""},
                          {tr("measured"), ColumnKind::number},
                          {title_of(peaks), ColumnKind::number},
                          {tr("% peak"), ColumnKind::meter},
                          {tr("reference"), ColumnKind::number},
                          {""},
                          {""}}};
  RowGroup group;
  for (const Headline& headline : headlines_of({&run})) {
    const auto cell = [&](std::optional<double> figure) {
      return figure ? Cell{headline.format(*figure), figure} : Cell{};
    };
    const Result& row = *headline.row;
    group.rows.push_back({{{headline.label},
                           cell(headline.figure),
                           cell(datasheet_figure(row, peaks)),
                           percent_cell(percent_of_peak(row, peaks)),
                           cell(beside.figure(run.info, row, headline.metric)),
                           {.text = headline.remark, .tone = Tone::muted},
                           {.text = describe_doubts(row), .tone = Tone::warning}}});
  }
  add_unless_empty(table, std::move(group));
  drop_empty_columns(table);
  if (beside.chosen() != nullptr) explain(table, tr("reference"), describe_reference(beside));
  return table;
}

/// Our fastest row of the case that takes the longest, and that case. A launch counts least there.
std::pair<const Result*, const Case*> longest_case(const BenchmarkRows& benchmark) {
  std::pair<const Result*, const Case*> longest;
  for (const Case& each : benchmark.cases) {
    const Result* row = fastest_row(each, is_ours);
    if (row == nullptr) continue;
    if (longest.first == nullptr ||
        row->find_metric(metric::kTime) > longest.first->find_metric(metric::kTime)) {
      longest = {row, &each};
    }
  }
  return longest;
}

/// Its type, its shape, and what else tells it from the benchmark's other cases.
std::string brief_name(const Result& row) {
  std::vector<std::string> words;
  for (const char* name : {"dtype", "format", "data", "layer", "shape"}) {
    const Value* value = row.params.find(name);
    if (value != nullptr && (words.empty() || words.back() != "token"))
      words.push_back(to_string(*value));
  }
  return join_known(words, " ");
}

Table kernels_table(const RunRows& run) {
  const SustainedRates sustained(run.rows);
  Table table{.columns = {{""},
                          {""},
                          {tr("time"), ColumnKind::number},
                          {tr("% ceiling"), ColumnKind::meter},
                          {tr("% sustained"), ColumnKind::number},
                          {tr("ratio"), ColumnKind::number},
                          {tr("best peer")},
                          {""}}};
  RowGroup group;
  for (const BenchmarkRows& benchmark : run.benchmarks) {
    if (benchmark.kind != BenchmarkKind::kernel) continue;
    const auto [row, its_case] = longest_case(benchmark);
    if (row == nullptr) continue;
    const auto comparison = compare_with_peer(*row, fastest_row(*its_case, is_peer));
    group.rows.push_back({{{benchmark.name},
                           {brief_name(*row)},
                           time_cell(row->find_metric(metric::kTime)),
                           percent_cell(row->find_metric(metric::kOfCeiling)),
                           percent_cell(sustained.percent_for(*row)),
                           ratio_cell(comparison),
                           {comparison ? comparison->peer->impl : ""},
                           {.text = describe_doubts(*row), .tone = Tone::warning}}});
  }
  add_unless_empty(table, std::move(group));
  drop_empty_columns(table);
  return table;
}

}  // namespace

std::string render_overview(const ResultSet& results, bool colour, const Beside& beside) {
  Document document;
  for (const RunRows& run : group_by_run(results)) {
    Section section{.title = describe_run(run)};
    if (run.info != nullptr) section.subtitle = describe_device(run.info->device);
    const auto add = [&](Table table) {
      if (!table.groups.empty()) section.blocks.emplace_back(std::move(table));
    };
    add(card_table(run, beside));
    add(kernels_table(run));
    add(problems_table(run));
    section.blocks.emplace_back(whether_anything_is_off({&run}));
    document.sections.push_back(std::move(section));
  }
  return write_terminal(document, colour);
}

}  // namespace warpgauge
