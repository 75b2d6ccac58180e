#include "report/sections/sides.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>
#include <utility>

#include "core/text.hpp"
#include "report/document/axes.hpp"
#include "report/document/describe.hpp"
#include "report/document/figures.hpp"
#include "report/document/language.hpp"
#include "report/document/notes.hpp"
#include "report/document/quantities.hpp"
#include "verdict/compare/speed.hpp"

namespace warpgauge::report {
namespace {

/// It keeps the arithmetic of an axis finite.
constexpr double kGreatest = 1e18;

Pen pen_of(const Line& line, const Sides& sides, size_t side) {
  if (sides.names.size() == 1)
    return {line.colour, line.colour == kInk ? 0 : line.colour % kMostSeries};
  return side == 0 ? Pen{line.colour, 1, true} : Pen{line.colour, 0};
}

}  // namespace

void add_line(Chart& chart, const Line& line, const Sides& sides) {
  const size_t before = chart.series.size();
  std::set<std::string> doubts;
  for (size_t side = 0; side < sides.names.size(); ++side) {
    Series series{.pen = pen_of(line, sides, side)};
    for (const Result* row : line.rows) {
      const Rows repeats = sides.repeats(*row, side);
      const auto y = line.y_of ? line.y_of(repeats) : Readings(repeats, line.metric).median();
      if (!y || std::isnan(*y) || *y < 0 || *y > kGreatest) continue;
      const Result& own = *repeats.back();
      const std::string what =
          join_known({sides.names[side], describe_case(own), line.name}, tr(", "));
      series.points.push_back(
          {line.x_of(*row), *y, tr("{}: {}", what, format_rate(line.metric, *y))});
      if (line.colour != kInk) doubts.insert(describe_warnings(notes_without_throttling(own)));
    }
    std::ranges::sort(series.points, {}, [](const Point& at) { return std::tie(at.x, at.text); });
    if (!series.points.empty()) chart.series.push_back(std::move(series));
  }
  if (chart.series.size() == before) return;
  const std::string doubt = join_known({doubts.begin(), doubts.end()}, tr("; "));
  chart.series.back().name = doubt.empty() ? line.name : tr("{} ({})", line.name, doubt);
}

void finish_lines(Chart& chart, const std::string& metric_name, const Sides& sides) {
  double greatest = 0;
  for (const Series& series : chart.series) {
    for (const Point& point : series.points) greatest = std::max(greatest, point.y);
  }
  chart.y = metric_axis(metric_name, greatest);
  if (greatest >= 1e3 && (metric_name == metric::kFlops || metric_name == metric::kOps)) {
    chart.y.title = metric_name == metric::kOps ? "TOP/s" : "TFLOP/s";
    for (Tick& tick : chart.y.ticks) tick.label = format_brief(tick.value / 1e3);
  }
  thin_ticks(chart.x);
  if (sides.names.size() == 1) return;
  if (chart.series.size() == 2 && chart.series[0].pen.is_hollow && !chart.series[1].pen.is_hollow) {
    // One line on each side leaves colour free to tell them apart.
    chart.subject = join_known({chart.subject, chart.series[1].name}, tr(", "));
    chart.series[0] = {sides.names[0], std::move(chart.series[0].points), {1, 1, true}};
    chart.series[1] = {sides.names[1], std::move(chart.series[1].points), {0, 0}};
  } else {
    chart.series_title = tr("dashed: {}; solid: {}", sides.names[0], sides.names[1]);
  }
}

}  // namespace warpgauge::report
