#include "report/sections/curves.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <tuple>
#include <utility>

#include "core/text.hpp"
#include "report/document/axes.hpp"
#include "report/document/describe.hpp"
#include "report/document/figures.hpp"
#include "report/document/language.hpp"
#include "report/document/quantities.hpp"
#include "report/sections/probe_tables.hpp"
#include "report/sections/table_parts.hpp"

namespace warpgauge::report {
namespace {

/// The rows of each series of one chart.
using SeriesRows = std::span<const Rows>;

double x_of(const Result& row) { return static_cast<double>(axis_value(row).value_or(0)); }
double y_of(const Result& row) { return row.find_metric(row.primary).value_or(0); }

Params series_params(const ProbeRows& probe, const Result& row) {
  Params params;
  for (const auto& [name, value] : probe.own_params(row)) {
    if (name != row.axis) params.set(name, value);
  }
  return params;
}

/// A word speaks for itself, which keeps columns narrow. A number needs its name.
std::string series_name(const Params& params) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : params) {
    const auto* word = std::get_if<std::string>(&value);
    parts.push_back(word == nullptr ? describe_params({{name, value}}) : *word);
  }
  return join(parts, " ");
}

std::string describe_point(const ProbeRows& probe, const Result& row) {
  std::string text =
      tr("{}: {}", describe_params(probe.own_params(row)), format_quantity(row.primary, y_of(row)));
  for (const Note& note : probe.own_notes(row)) text += tr("; ") + note.text;
  return text;
}

Series series_of(const ProbeRows& probe, const Rows& rows) {
  Series series{.name = series_name(series_params(probe, *rows.front()))};
  for (const Result* row : rows) {
    series.points.push_back({x_of(*row), y_of(*row), describe_point(probe, *row)});
  }
  std::ranges::sort(series.points, {}, &Point::x);
  return series;
}

/// A finding may lack the parameters of a series, and is then about all of them.
bool is_about(const Result& finding, const Params& series) {
  return std::ranges::all_of(series, [&](const Params::Entry& entry) {
    const Value* value = finding.params.find(entry.first);
    return value == nullptr || *value == entry.second;
  });
}

std::vector<Knee> knees_of(const ProbeRows& probe, SeriesRows all, const Axis& axis) {
  std::vector<Knee> knees;
  for (const Result* finding : probe.findings()) {
    const auto x = finding->find_metric(all.front().front()->axis);
    const bool on_axis = x && *x >= axis.low && *x <= axis.high;
    const auto concerns = [&](const Rows& rows) {
      return is_about(*finding, series_params(probe, *rows.front()));
    };
    if (!on_axis || std::ranges::none_of(all, concerns)) continue;
    const Value* name = finding->params.find(kFindingParameter);
    knees.push_back(
        {*x, name == nullptr ? "" : in_words(to_string(*name)), tr_recorded(finding->finding)});
  }
  std::ranges::sort(knees, {}, [](const Knee& knee) { return std::tie(knee.x, knee.label); });
  return knees;
}

std::vector<Paragraph> warnings_of(const ProbeRows& probe, const Rows& points) {
  std::map<std::string, size_t> counts;
  for (const Result* row : points) {
    for (const Note& note : probe.own_notes(*row)) {
      if (note.is_warning) ++counts[note.text];
    }
  }
  std::vector<Paragraph> warnings;
  warnings.reserve(counts.size());
  for (const auto& [text, count] : counts) {
    warnings.push_back({tr("{} of {} points: {}", count, points.size(), text), Tone::warning});
  }
  return warnings;
}

Table pivot_table(const ProbeRows& probe, SeriesRows all, const Chart& chart) {
  Table table{.columns = {{chart.x.title, ColumnKind::number}}};
  std::map<int64_t, Rows> by_place;
  for (size_t i = 0; i < all.size(); ++i) {
    table.columns.push_back({chart.series[i].name, ColumnKind::number});
    for (const Result* row : all[i]) {
      by_place.try_emplace(axis_value(*row).value_or(0), all.size()).first->second[i] = row;
    }
  }
  table.columns.push_back({tr("notes")});
  Legend legend;
  RowGroup& group = table.groups.emplace_back();
  for (const auto& [place, points] : by_place) {
    Row row{.cells = {{format_parameter(all.front().front()->axis, place)}}};
    std::vector<Note> notes;
    for (const Result* point : points) {
      row.cells.push_back(point == nullptr ? Cell{} : quantity_cell(point->primary, y_of(*point)));
      if (point != nullptr) std::ranges::move(probe.own_notes(*point), std::back_inserter(notes));
    }
    row.cells.push_back(legend.mark(notes));
    group.rows.push_back(std::move(row));
  }
  finish(table, legend);
  return table;
}

Chart chart_of(const ProbeRows& probe, SeriesRows all, const Axis& x, const Axis& y) {
  Chart chart{.x = x, .y = y, .knees = knees_of(probe, all, x)};
  Rows points;
  for (const Rows& rows : all) {
    const Pen pen{chart.series.size(), chart.series.size()};
    chart.series.emplace_back(series_of(probe, rows)).pen = pen;
    points.insert(points.end(), rows.begin(), rows.end());
  }
  std::vector<std::string> names;
  for (const auto& [name, value] : series_params(probe, *points.front())) {
    names.push_back(quantity_name(name));
  }
  if (!names.empty()) chart.series_title = tr("by {}", join(names, tr(", ")));
  chart.measure = quantity_title(points.front()->primary);
  chart.warnings = warnings_of(probe, points);
  chart.points = {format_count(points.size(), "point"), figures_table(probe, points)};
  // One series leaves room for its other metrics.
  chart.pivot = all.size() == 1 ? chart.points.table : pivot_table(probe, all, chart);
  return chart;
}

std::vector<Rows> series_in(const ProbeRows& probe, const Rows& points) {
  return split_by(points, [&](const Result& row) { return series_params(probe, row).key(); });
}

Axis x_axis_of(const Rows& points) {
  std::set<double> places;
  for (const Result* row : points) places.insert(x_of(*row));
  return parameter_axis(points.front()->axis, {places.begin(), places.end()});
}

void order_by_rank(Chart& chart) {
  size_t most = 2;
  for (Series& series : chart.series) {
    std::ranges::sort(series.points, {}, &Point::y);
    for (size_t i = 0; i < series.points.size(); ++i) series.points[i].x = static_cast<double>(i);
    most = std::max(most, series.points.size());
  }
  const std::string title = tr("{}, in rising order of the figure", chart.x.title);
  chart.x = parameter_axis("", {0, static_cast<double>(most - 1)});
  chart.x.title = title;
}

}  // namespace

std::vector<Chart> charts_of(const ProbeRows& probe) {
  std::vector<Chart> charts;
  for (const Rows& points : probe.curves()) {
    double greatest = 0;
    for (const Result* row : points) greatest = std::max(greatest, y_of(*row));
    const Axis x = x_axis_of(points);
    const Axis y = metric_axis(points.front()->primary, greatest);
    const std::vector<Rows> series = series_in(probe, points);
    for (size_t first = 0; first < series.size(); first += kMostSeries) {
      const size_t count = std::min(kMostSeries, series.size() - first);
      charts.push_back(chart_of(probe, SeriesRows(series).subspan(first, count), x, y));
    }
  }
  return charts;
}

Plots overlays_of(const ProbeRows& probe, const Sides& sides, bool by_rank) {
  constexpr size_t kMostPairs = 4;
  Plots plots;
  for (const Rows& points : probe.curves()) {
    const Result& first = *points.front();
    const std::vector<Rows> series = series_in(probe, points);
    for (size_t start = 0; start < series.size(); start += kMostPairs) {
      Chart chart{.x = x_axis_of(points), .subject = first.benchmark};
      for (size_t i = start; i < std::min(start + kMostPairs, series.size()); ++i) {
        const std::string name = series_name(series_params(probe, *series[i].front()));
        add_line(chart, {name, i - start, series[i], first.primary, x_of}, sides);
      }
      if (by_rank) order_by_rank(chart);
      finish_lines(chart, first.primary, sides);
      plots.charts.push_back(std::move(chart));
    }
  }
  return plots;
}

}  // namespace warpgauge::report
