#include "report/sections/table_parts.hpp"

#include <algorithm>
#include <utility>

#include "report/document/describe.hpp"
#include "report/document/figures.hpp"
#include "report/document/language.hpp"

namespace warpgauge::report {

RowGroup case_heading(const Case& each) {
  return {describe_params(each.rows.front()->params), describe_context(each)};
}

Row begin_row(const Result& result, std::string label) {
  return {.cells = {{.text = std::move(label)}},
          .remark = has_primary(result) ? Cell{} : describe_status(result),
          .command = repeat_command(result)};
}

void append(Row& row, const std::vector<Cell>& cells) {
  row.cells.insert(row.cells.end(), cells.begin(), cells.end());
}

std::vector<Cell> time_cells(const Result& result, const Result* fastest) {
  Cell time = time_cell(result.find_metric(metric::kTime));
  if (&result == fastest) time.tone = Tone::strong;
  return {time, interval_cell(result)};
}

Cell ratio_cell(const std::optional<Comparison>& comparison) {
  if (!comparison) return {};
  Cell ratio = ratio_cell(comparison->ratio);
  ratio.tone = verdict_cell(comparison).tone;
  return ratio;
}

Cell verdict_cell(const std::optional<Comparison>& comparison) {
  if (!comparison) return {};
  Cell verdict{.text = tr(to_string(comparison->verdict))};
  if (comparison->verdict == Verdict::faster) verdict.tone = Tone::good;
  if (comparison->verdict == Verdict::slower) verdict.tone = Tone::warning;
  return verdict;
}

void add_unless_empty(Table& table, RowGroup group) {
  if (!group.rows.empty()) table.groups.push_back(std::move(group));
}

void finish(Table& table, Legend& legend) {
  table.footnotes = legend.take_footnotes();
  drop_empty_columns(table);
}

void explain(Table& table, const std::string& column, std::string text) {
  if (std::ranges::find(table.columns, column, &Column::title) != table.columns.end())
    table.footnotes.push_back({column, std::move(text)});
}

}  // namespace warpgauge::report
