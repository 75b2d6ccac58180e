#include "report/document/document.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>
#include "report/document/language.hpp"

namespace warpgauge::report {

double Axis::place(double value) const {
  const double share =
      logarithmic ? std::log2(value / low) / std::log2(high / low) : (value - low) / (high - low);
  return std::clamp(share, 0.0, 1.0);
}

void add_part(Document& document, std::string title, Block block) {
  document.sections.push_back({.level = 2, .title = std::move(title)});
  document.sections.back().blocks.push_back(std::move(block));
}

void add_warnings(Document& document, const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) {
    document.preface.emplace_back(
        Paragraph{tr("Warning: {}", tr_recorded(warning)), Tone::warning});
  }
}

void drop_empty_columns(Table& table) {
  for (auto column = std::ssize(table.columns) - 1; column > 0; --column) {
    const auto fills = [&](const Row& row) {
      return column < std::ssize(row.cells) && !row.cells[column].text.empty();
    };
    const auto any_fills = [&](const RowGroup& group) {
      return std::ranges::any_of(group.rows, fills);
    };
    if (std::ranges::any_of(table.groups, any_fills)) continue;
    table.columns.erase(table.columns.begin() + column);
    for (RowGroup& group : table.groups) {
      for (Row& row : group.rows) {
        if (column < std::ssize(row.cells)) row.cells.erase(row.cells.begin() + column);
      }
    }
  }
}

}  // namespace warpgauge::report
