#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/write/pdf/page_layout.hpp"

namespace warpgauge::report {

/// Paper does not scroll, so a table that is wider than the page gets smaller type.
class TableFit {
 public:
  /// Returns the cell's class in data/report/print.css: whether and where its text may break.
  std::string_view add(size_t column, std::string_view text, bool is_heading);

  /// The table's opening tag.
  [[nodiscard]] std::string tag(const PageLayout& layout) const;

  /// How many such tables fit across the page in type of the full size. Under 1, the type shrinks.
  [[nodiscard]] double copies_across(const PageLayout& layout) const;

 private:
  [[nodiscard]] double least_width_ems() const;

  std::vector<double> least_ems_;
};

}  // namespace warpgauge::report
