#include "report/write/text_plot.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/format.hpp"
#include "report/document/figures.hpp"

namespace warpgauge::report {
namespace {

constexpr size_t kHeight = 7;
constexpr size_t kWidth = 66;
constexpr size_t kLeastMargin = 7;
constexpr size_t kGap = 2;
constexpr std::string_view kMuted = "2";

struct Mark {
  std::string_view character;
  std::string_view style;
};

/// One for each series, and the last for a place that several share.
constexpr std::array<Mark, kMostSeries + 1> kMarks{
    {{"*", "36"}, {"o", "33"}, {"+", "32"}, {"x", "35"}, {"#", "34"}, {"@", "31"}, {"=", ""}}};
constexpr const Mark* kShared = &kMarks.back();

/// From the bottom line up.
using Grid = std::array<std::array<const Mark*, kWidth>, kHeight>;

size_t cell_of(const Axis& axis, double value, size_t cells) {
  return std::lround(axis.place(value) * static_cast<double>(cells - 1));
}

Grid place_points(const Chart& chart) {
  Grid grid{};
  for (size_t i = 0; i < chart.series.size(); ++i) {
    const Mark* mark = &kMarks.at(i);
    for (const Point& point : chart.series[i].points) {
      const Mark*& cell =
          grid.at(cell_of(chart.y, point.y, kHeight)).at(cell_of(chart.x, point.x, kWidth));
      cell = cell == nullptr || cell == mark ? mark : kShared;
    }
  }
  return grid;
}

/// A plot this coarse shows a shape, so the legend gives the figures: "ca: 32.0 to 660".
std::string describe_series(const Series& series) {
  const auto [least, greatest] = std::ranges::minmax_element(series.points, {}, &Point::y);
  const std::string from = format_number(least->y);
  const std::string to = format_number(greatest->y);
  const std::string range = from == to ? from : fmt::format("{} to {}", from, to);
  return series.name.empty() ? range : fmt::format("{}: {}", series.name, range);
}

void write_legend(Screen& screen, size_t indent, const Chart& chart, const Grid& grid) {
  screen.write(indent, chart.y.title);
  screen.write(screen.column() + 1, chart.series_title);
  const auto write_entry = [&](const Mark& mark, const std::string& name) {
    if (screen.column() + kGap + 3 + width_of(name) > kLineWidth) screen.end_line();
    screen.write(std::max(screen.column() + 1, indent) + kGap, mark.character, mark.style);
    screen.write(screen.column() + 1, name);
  };
  for (size_t i = 0; i < chart.series.size(); ++i) {
    write_entry(kMarks.at(i), describe_series(chart.series[i]));
  }
  const auto has_shared = [](const auto& line) { return std::ranges::count(line, kShared) > 0; };
  if (std::ranges::any_of(grid, has_shared)) write_entry(*kShared, "several");
  if (!chart.knees.empty()) write_entry({"^", ""}, chart.knee_name);
  screen.end_line();
}

/// A label only where a line stands for exactly that value: the ends, and at times the middle.
std::array<std::string, kHeight> line_labels(const Axis& axis) {
  std::array<std::string, kHeight> labels;
  for (const Tick& tick : axis.ticks) {
    const size_t line = cell_of(axis, tick.value, kHeight);
    const double off = (axis.place(tick.value) * (kHeight - 1)) - static_cast<double>(line);
    if (std::abs(off) < 0.01) labels.at(line) = tick.label;
  }
  return labels;
}

void write_x_axis(Screen& screen, size_t left, const Chart& chart) {
  std::array<std::string_view, kWidth> rule;
  rule.fill("─");
  for (const Tick& tick : chart.x.ticks) rule.at(cell_of(chart.x, tick.value, kWidth)) = "┬";
  for (const Knee& knee : chart.knees) rule.at(cell_of(chart.x, knee.x, kWidth)) = "^";
  std::string line = "└";
  for (const std::string_view piece : rule) line += piece;
  screen.write(left - 1, line, kMuted);
  screen.write(screen.column() + 1,
               fmt::format("{}{}", chart.x.title, chart.x.logarithmic ? ", log scale" : ""));
  screen.end_line();
  for (const Tick& tick : chart.x.ticks) {
    const size_t middle = left + cell_of(chart.x, tick.value, kWidth);
    const size_t start = middle - std::min(middle, width_of(tick.label) / 2);
    if (screen.column() == 0 || start > screen.column()) screen.write(start, tick.label, kMuted);
  }
  screen.end_line();
}

}  // namespace

void write_plot(Screen& screen, size_t indent, const Chart& chart) {
  const Grid grid = place_points(chart);
  write_legend(screen, indent, chart, grid);
  const std::array<std::string, kHeight> labels = line_labels(chart.y);
  size_t margin = kLeastMargin;
  for (const std::string& label : labels) margin = std::max(margin, width_of(label));
  const size_t left = indent + margin + 2;
  for (size_t line = kHeight; line-- > 0;) {
    const std::string& label = labels.at(line);
    screen.write(indent + margin - width_of(label), label, kMuted);
    screen.write(left - 1, label.empty() ? "│" : "┤", kMuted);
    for (size_t i = 0; i < kWidth; ++i) {
      if (const Mark* mark = grid.at(line).at(i))
        screen.write(left + i, mark->character, mark->style);
    }
    screen.end_line();
  }
  write_x_axis(screen, left, chart);
}

}  // namespace warpgauge::report
