#include "report/roofline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <utility>

#include "core/ceiling_rows.hpp"
#include "report/axes.hpp"
#include "report/describe.hpp"
#include "report/figures.hpp"
#include "report/notes.hpp"
#include "report/quantities.hpp"

namespace warpgauge::report {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Zero if the row has none that a logarithmic axis could show.
double rate_of(const Result& row, const char* name) {
  const double rate = row.find_metric(name).value_or(0);
  return std::isfinite(rate) && rate > 0 ? rate : 0;
}

struct Ceilings {
  double bandwidth_gbs = 0;              ///< Of the fastest mix of reads and writes.
  std::map<std::string, double> gflops;  ///< By type.
};

Ceilings ceilings_of(const RunRows& run) {
  Ceilings best;
  for (const Result* row : run.rows) {
    if (!sets_ceiling(*row, run.l2_bytes())) continue;
    best.bandwidth_gbs = std::max(best.bandwidth_gbs, rate_of(*row, metric::kBandwidth));
    const Value* dtype = row->params.find("dtype");
    if (const double gflops = rate_of(*row, metric::kFlops); gflops > 0 && dtype != nullptr) {
      double& of_type = best.gflops[to_string(*dtype)];
      of_type = std::max(of_type, gflops);
    }
  }
  return best;
}

/// The first few implementations have a series each, and the rest share the last.
Series& series_for(Roofline& roofline, const std::string& impl) {
  std::vector<Series>& all = roofline.series;
  if (const auto found = std::ranges::find(all, impl, &Series::name); found != all.end()) {
    return *found;
  }
  if (all.size() < kMostSeries) return all.emplace_back(Series{.name = impl});
  all.back().name = "others";
  return all.back();
}

void add_point(Roofline& roofline, Legend& legend, const Result& row, const std::string& its_case) {
  const double gflops = rate_of(row, metric::kFlops);
  const double bandwidth_gbs = rate_of(row, metric::kBandwidth);
  // Work on no bytes at all lies at the right edge.
  const double intensity = bandwidth_gbs > 0 ? gflops / bandwidth_gbs : kInfinity;
  const Cell x = std::isfinite(intensity) ? number_cell(intensity) : Cell{"∞"};
  const Cell y = number_cell(gflops);
  const Cell share = percent_cell(row.find_metric(metric::kOfCeiling));
  const std::vector<Note> notes = notes_of(row);
  std::string text = fmt::format("{} {}, {}: {} GFLOP/s at {} FLOP/byte", row.benchmark, its_case,
                                 row.impl, y.text, x.text);
  if (share.value) text += fmt::format(", {} of its ceiling", share.text);
  for (const Note& note : notes) text += "; " + note.text;
  series_for(roofline, row.impl).points.push_back({intensity, gflops, std::move(text)});
  roofline.points.table.groups.front().rows.push_back(
      {{{row.benchmark}, {its_case}, {row.impl}, x, y, share, legend.mark(notes)}});
}

void add_points(Roofline& roofline, const RunRows& run) {
  Table& table = roofline.points.table;
  table.columns = {{"kernel"},
                   {"case"},
                   {"impl"},
                   {"FLOP/byte", ColumnKind::number},
                   {"GFLOP/s", ColumnKind::number},
                   {"% ceiling", ColumnKind::meter},
                   {"notes"}};
  table.groups.emplace_back();
  Legend legend;
  for (const BenchmarkRows& benchmark : run.benchmarks) {
    if (benchmark.kind != BenchmarkKind::kernel) continue;
    for (const Case& each : benchmark.cases) {
      std::string its_case = describe_params(each.rows.front()->params);
      if (const std::string context = describe_context(each); !context.empty()) {
        its_case += "; " + context;
      }
      for (const Result* row : each.rows) {
        if (!row->was_measured() || rate_of(*row, metric::kFlops) == 0) continue;
        add_point(roofline, legend, *row, its_case);
      }
    }
  }
  table.footnotes = legend.take_footnotes();
  drop_empty_columns(table);
  roofline.points.summary = format_count(table.groups.front().rows.size(), "point");
}

struct Extent {
  double least = kInfinity;
  double greatest = 0;

  void cover(double value) {
    if (!std::isfinite(value) || value <= 0) return;
    least = std::min(least, value);
    greatest = std::max(greatest, value);
  }

  [[nodiscard]] Axis axis(const char* title) const {
    return greatest > 0 ? decades_axis(title, least, greatest) : decades_axis(title, 1, 1);
  }
};

void add_axes(Roofline& roofline, const Ceilings& ceilings) {
  constexpr double kAroundRidge = 3;  // Leaves room for both lines and their names.
  Extent x;
  Extent y;
  for (const Series& series : roofline.series) {
    for (const Point& point : series.points) {
      x.cover(point.x);
      y.cover(point.y);
    }
  }
  for (const auto& [dtype, gflops] : ceilings.gflops) {
    y.cover(gflops);
    y.cover(gflops / kAroundRidge);
    if (ceilings.bandwidth_gbs == 0) continue;
    x.cover(gflops / ceilings.bandwidth_gbs / kAroundRidge);
    x.cover(gflops / ceilings.bandwidth_gbs * kAroundRidge);
  }
  if (ceilings.gflops.empty()) y.cover(x.greatest * ceilings.bandwidth_gbs);
  roofline.x = x.axis("FLOP/byte");
  roofline.y = y.axis("GFLOP/s");
}

void add_roofs(Roofline& roofline, const Ceilings& ceilings) {
  const Axis& x = roofline.x;
  const double slope = ceilings.bandwidth_gbs;
  double top = ceilings.gflops.empty() ? roofline.y.high : 0;
  for (const auto& [dtype, gflops] : ceilings.gflops) top = std::max(top, gflops);
  if (slope > 0) {
    const double left = std::max(x.low, roofline.y.low / slope);
    const double right = std::min(x.high, top / slope);
    roofline.roofs.push_back({"DRAM " + format_quantity(metric::kBandwidth, slope),
                              {{left, left * slope}, {right, right * slope}}});
  }
  for (const auto& [dtype, gflops] : ceilings.gflops) {
    roofline.roofs.push_back({dtype + " " + format_quantity(metric::kFlops, gflops),
                              {{slope > 0 ? gflops / slope : x.low, gflops}, {x.high, gflops}}});
  }
}

}  // namespace

std::optional<Roofline> roofline_of(const RunRows& run) {
  const Ceilings ceilings = ceilings_of(run);
  Roofline roofline;
  add_points(roofline, run);
  if (roofline.series.empty() && (ceilings.bandwidth_gbs == 0 || ceilings.gflops.empty())) {
    return std::nullopt;
  }
  add_axes(roofline, ceilings);
  add_roofs(roofline, ceilings);
  return roofline;
}

}  // namespace warpgauge::report
