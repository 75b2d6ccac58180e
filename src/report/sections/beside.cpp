#include "report/sections/beside.hpp"

#include <set>
#include <utility>

#include "core/text.hpp"
#include "report/document/describe.hpp"
#include "report/document/figures.hpp"
#include "report/document/language.hpp"
#include "report/document/quantities.hpp"
#include "report/sections/table_parts.hpp"

namespace warpgauge::report {
namespace {

/// A row that we sampled is about its primary metric, and any other about all that it has.
bool is_subject(const std::string& name, const Result& other) {
  if (!other.samples.empty()) return name == other.primary;
  return name != metric::kCompileCost && name != metric::kMeasureCost;
}

void add_figures(RowGroup& group, const Result& row, const Result& other) {
  const std::string label =
      join_known({describe_case(row), row.impl == "cuda" ? "" : row.impl}, tr(", "));
  for (const auto& [name, theirs] : other.metrics) {
    const auto own = row.find_metric(name);
    if (!own || !is_subject(name, other)) continue;
    group.rows.push_back({.cells = {{label},
                                    {quantity_name(name)},
                                    metric_cell(name, own),
                                    metric_cell(name, theirs),
                                    theirs > 0 ? percent_cell(100 * *own / theirs) : Cell{}},
                          .command = repeat_command(row)});
  }
}

}  // namespace

std::string describe_reference(const Beside& beside) {
  if (beside.chosen() == nullptr) return tr("a recording of a card of this model");
  std::set<std::string> cards;
  for (const RunRows& run : group_by_run(*beside.chosen())) cards.insert(describe_run(run));
  return join({cards.begin(), cards.end()}, tr("; "));
}

Table beside_table(const RunRows& run, const Beside& beside) {
  Table table{.columns = {{""},
                          {""},
                          {tr("measured"), ColumnKind::number},
                          {tr("reference"), ColumnKind::number},
                          {tr("% reference"), ColumnKind::number}}};
  if (beside.chosen() == nullptr) return table;
  for (const BenchmarkRows& benchmark : run.benchmarks) {
    if (benchmark.kind == BenchmarkKind::ceiling) continue;
    RowGroup group{.title = benchmark.name};
    for (const Result* row : benchmark.rows) {
      if (row->status != Status::ok || !row->axis.empty()) continue;
      if (const Result* other = beside.counterpart(run.info, *row))
        add_figures(group, *row, *other);
    }
    add_unless_empty(table, std::move(group));
  }
  explain(table, tr("reference"), describe_reference(beside));
  return table;
}

}  // namespace warpgauge::report
