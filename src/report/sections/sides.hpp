#pragma once

// The lines of a chart, for one set of results or for the two of a comparison.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "report/document/document.hpp"
#include "results/grouping.hpp"

namespace warpgauge::report {

struct Sides {
  /// One, or those of A and B.
  std::vector<std::string> names{""};

  /// What a side measured of the case that `row` stands for.
  std::function<Rows(const Result& row, size_t side)> repeats = [](const Result& row, size_t) {
    return Rows{&row};
  };
};

/// A line of a chart before it has its sides.
struct Line {
  std::string name;
  size_t colour = 0;
  Rows rows;
  std::string metric;
  std::function<double(const Result&)> x_of;
  std::function<std::optional<double>(const Rows& repeats)> y_of;  ///< The metric's, if not given.
};

/// A series for each side that has a point, A's dashed. Its name says what puts its figures in
/// doubt, since a picture may be seen without the tables.
void add_line(Chart& chart, const Line& line, const Sides& sides);

/// Sets the y axis, and says which side is which.
void finish_lines(Chart& chart, const std::string& metric_name, const Sides& sides);

}  // namespace warpgauge::report
