#include "report/write/pdf/side_by_side.hpp"

#include <algorithm>

#include "report/document/language.hpp"
#include "report/write/pdf/table_fit.hpp"

namespace warpgauge::report {
namespace {

constexpr size_t kLeastRowsInStrip = 4;

/// A note or a remark tints a whole line, and so would seem to be about the other strips too.
bool can_share_lines(const Table& table) {
  const auto is_whole = [&](const Row& row) { return row.cells.size() == table.columns.size(); };
  return table.groups.size() == 1 && std::ranges::all_of(table.groups.front().rows, is_whole) &&
         std::ranges::count(table.columns, tr("notes"), &Column::title) == 0;
}

size_t strips_that_fit(const Table& table, const PageLayout& layout) {
  TableFit fit;
  for (size_t i = 0; i < table.columns.size(); ++i) {
    fit.add(i, table.columns[i].title, true);
    for (const Row& row : table.groups.front().rows) fit.add(i, row.cells[i].text, false);
  }
  fit.add(table.columns.size(), "", false);
  return static_cast<size_t>(fit.copies_across(layout));
}

}  // namespace

Table side_by_side(const Table& table, const PageLayout& layout) {
  if (!can_share_lines(table)) return table;
  const std::vector<Row>& rows = table.groups.front().rows;
  const size_t strips = std::min(strips_that_fit(table, layout), rows.size() / kLeastRowsInStrip);
  if (strips < 2) return table;
  Table wide{.footnotes = table.footnotes};
  std::vector<Row>& lines = wide.groups.emplace_back().rows;
  lines.resize((rows.size() + strips - 1) / strips);
  for (size_t first = 0; first < rows.size(); first += lines.size()) {
    if (first > 0) wide.columns.emplace_back();
    const size_t left = wide.columns.size();
    wide.columns.insert(wide.columns.end(), table.columns.begin(), table.columns.end());
    for (size_t i = 0; i < lines.size() && first + i < rows.size(); ++i) {
      const std::vector<Cell>& cells = rows[first + i].cells;
      lines[i].cells.resize(left);
      lines[i].cells.insert(lines[i].cells.end(), cells.begin(), cells.end());
      lines[i].cells.at(left).tone = Tone::strong;
    }
  }
  for (Row& line : lines) line.cells.resize(wide.columns.size());
  return wide;
}

}  // namespace warpgauge::report
