#include "report/sections/roofline.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <map>
#include <set>
#include <utility>

#include "core/ceiling_rows.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "report/document/axes.hpp"
#include "report/document/describe.hpp"
#include "report/document/figures.hpp"
#include "report/document/language.hpp"
#include "report/document/notes.hpp"
#include "report/document/quantities.hpp"
#include "report/sections/roofline_cases.hpp"
#include "report/sections/table_parts.hpp"

namespace warpgauge::report {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Zero if there is none that a logarithmic axis could show.
double drawable(std::optional<double> rate) {
  return rate && std::isfinite(*rate) && *rate > 0 ? *rate : 0;
}

bool counts_integers(const Result& row) {
  return !row.metrics.contains(metric::kFlops) && row.metrics.contains(metric::kOps);
}

/// A ceiling of arithmetic.
struct Level {
  double rate = 0;
  bool of_integers = false;
};

struct Ceilings {
  double bandwidth_gbs = 0;             ///< Of the fastest mix of reads and writes.
  std::map<std::string, Level> levels;  ///< By unit.
};

Ceilings ceilings_of(const RunRows& run) {
  Ceilings best;
  for (const Result* row : run.rows) {
    if (!sets_ceiling(*row, run.l2_bytes())) continue;
    const std::string unit = unit_of(*row);
    if (row->benchmark == kDramBenchmark) {
      best.bandwidth_gbs =
          std::max(best.bandwidth_gbs, drawable(row->find_metric(metric::kBandwidth)));
    } else if (const double rate = drawable(operation_rate(*row)); rate > 0 && !unit.empty()) {
      Level& level = best.levels[unit];
      level = {std::max(level.rate, rate), counts_integers(*row)};
    }
  }
  return best;
}

/// The words for work in floating point, in integers, or in both.
class Work {
 public:
  void add(bool of_integers) { (of_integers ? integers_ : reals_) = true; }

  [[nodiscard]] std::string rate() const { return choose("GFLOP/s", "GOP/s"); }
  [[nodiscard]] std::string intensity() const { return choose(tr("FLOP/byte"), tr("OP/byte")); }

 private:
  [[nodiscard]] std::string choose(const std::string& real, const std::string& integer) const {
    if (!integers_) return real;
    return reals_ ? tr("{} or {}", real, integer) : integer;
  }

  bool reals_ = false;
  bool integers_ = false;
};

/// Ours come before the peers', which are rings. Past the last colour, either kind shares a series.
Series& series_for(Roofline& roofline, const Result& row) {
  std::vector<Series>& all = roofline.series;
  const auto is_ring = [](const Series& series) { return series.pen.is_hollow; };
  const auto peers = std::ranges::find_if(all, is_ring);
  const auto begin = is_peer(row) ? peers : all.begin();
  const auto end = is_peer(row) ? all.end() : peers;
  if (const auto own = std::ranges::find(begin, end, row.impl, &Series::name); own != end)
    return *own;
  const auto colour = static_cast<size_t>(end - begin);
  if (colour < kColours) return *all.insert(end, {row.impl, {}, {colour, 0, is_peer(row)}});
  std::prev(end)->name = tr("others");
  return *std::prev(end);
}

void add_point(Roofline& roofline, Legend& legend, const Result& row, const std::string& its_case,
               std::string name) {
  const double rate = drawable(operation_rate(row));
  const double bandwidth_gbs = drawable(row.find_metric(metric::kBandwidth));
  // Work on no bytes at all lies at the right edge.
  const double intensity = bandwidth_gbs > 0 ? rate / bandwidth_gbs : kInfinity;
  const Cell x = std::isfinite(intensity) ? number_cell(intensity) : Cell{"∞"};
  const Cell y = number_cell(rate);
  const Cell share = percent_cell(row.find_metric(metric::kOfCeiling));
  const std::vector<Note> notes = notes_of(row);
  Work work;
  work.add(counts_integers(row));
  std::string text =
      fmt::format("{} {}, {}: {}", row.benchmark, its_case, row.impl,
                  tr("{} {} at {} {}", y.text, work.rate(), x.text, work.intensity()));
  if (share.value) text += tr(", ") + tr("{} of its ceiling", share.text);
  for (const Note& note : notes) text += tr("; ") + note.text;
  series_for(roofline, row).points.push_back({intensity, rate, std::move(text), std::move(name)});
  roofline.points.table.groups.front().rows.push_back(
      {{{row.benchmark}, {its_case}, {row.impl}, x, y, share, legend.mark(notes)}});
}

void add_points(Roofline& roofline, const std::vector<NamedCase>& cases, Work& work) {
  Table& table = roofline.points.table;
  table.groups.emplace_back();
  Legend legend;
  for (const auto& [each, lead, name] : cases) {
    const std::string its_case =
        join_known({describe_case(*lead), describe_context(*each)}, tr("; "));
    for (const Result* row : each->rows) {
      if (!has_operations(*row)) continue;
      work.add(counts_integers(*row));
      add_point(roofline, legend, *row, its_case, row == lead ? name : "");
    }
  }
  table.columns = {{tr("kernel")},
                   {tr("case")},
                   {tr("impl")},
                   {work.intensity(), ColumnKind::number},
                   {work.rate(), ColumnKind::number},
                   {tr("% ceiling"), ColumnKind::meter},
                   {tr("notes")}};
  finish(table, legend);
  roofline.points.summary = format_count(table.groups.front().rows.size(), "point");
}

/// The kernels that were timed and count no operations, such as copies.
std::string describe_absent(const RunRows& run) {
  std::vector<std::string> names;
  for (const BenchmarkRows& benchmark : run.benchmarks) {
    const auto was_timed = [](const Result* row) {
      return row->was_measured() && row->metrics.contains(metric::kTime);
    };
    const auto computes = [](const Result* row) { return drawable(operation_rate(*row)) > 0; };
    if (benchmark.kind == BenchmarkKind::kernel && std::ranges::any_of(benchmark.rows, was_timed) &&
        std::ranges::none_of(benchmark.rows, computes)) {
      names.push_back(benchmark.name);
    }
  }
  if (names.empty()) return {};
  return tr("Not drawn, as they count no operations: {}. Their tables give their % ceiling.",
            join(names, tr(", ")));
}

struct Extent {
  double least = kInfinity;
  double greatest = 0;

  void cover(double value) {
    if (!std::isfinite(value) || value <= 0) return;
    least = std::min(least, value);
    greatest = std::max(greatest, value);
  }

  [[nodiscard]] Axis axis(const std::string& title) const {
    return greatest > 0 ? decades_axis(title, least, greatest) : decades_axis(title, 1, 1);
  }
};

void add_axes(Roofline& roofline, const Ceilings& ceilings, Work work) {
  constexpr double kAroundRidge = 3;  // Leaves room for both lines and their names.
  Extent x;
  Extent y;
  for (const Series& series : roofline.series) {
    for (const Point& point : series.points) {
      x.cover(point.x);
      y.cover(point.y);
    }
  }
  // Most points lie along the slope, and the room for their names is to its left.
  constexpr size_t kCrowd = 40;
  constexpr double kRoomForNames = 5;
  if (roofline.points.table.groups.front().rows.size() > kCrowd) x.cover(x.least / kRoomForNames);
  for (const auto& [unit, level] : ceilings.levels) {
    work.add(level.of_integers);
    y.cover(level.rate);
    y.cover(level.rate / kAroundRidge);
    if (ceilings.bandwidth_gbs == 0) continue;
    x.cover(level.rate / ceilings.bandwidth_gbs / kAroundRidge);
    x.cover(level.rate / ceilings.bandwidth_gbs * kAroundRidge);
  }
  if (ceilings.levels.empty()) y.cover(x.greatest * ceilings.bandwidth_gbs);
  roofline.x = x.axis(work.intensity());
  roofline.y = y.axis(work.rate());
}

/// Levels whose lines could not be told apart, at the highest of them.
struct SharedLevel {
  double rate = 0;
  std::set<std::string> units;
  Work work;

  /// "fp32; tensor fp64, tf32".
  [[nodiscard]] std::string name() const {
    std::string text;
    bool among_tensors = false;
    for (const std::string& unit : units) {
      const bool is_tensor = unit.starts_with(kTensorPrefix);
      const bool is_first_tensor = is_tensor && !std::exchange(among_tensors, true);
      if (!text.empty()) text += is_first_tensor ? "; " : ", ";
      if (is_first_tensor) text += tr("tensor") + " ";
      text += unit.substr(is_tensor ? kTensorPrefix.size() : 0);
    }
    return text;
  }
};

/// From the highest down.
std::vector<SharedLevel> level_roofs(const Ceilings& ceilings) {
  constexpr double kApart = 1.05;
  std::vector<std::pair<std::string, Level>> levels(ceilings.levels.begin(), ceilings.levels.end());
  std::ranges::sort(levels, {}, [](const auto& entry) { return -entry.second.rate; });
  std::vector<SharedLevel> roofs;
  for (const auto& [unit, level] : levels) {
    if (roofs.empty() || roofs.back().rate > kApart * level.rate) roofs.push_back({level.rate});
    roofs.back().units.insert(unit);
    roofs.back().work.add(level.of_integers);
  }
  return roofs;
}

void add_roofs(Roofline& roofline, const Ceilings& ceilings) {
  const Axis& x = roofline.x;
  const double slope = ceilings.bandwidth_gbs;
  const std::vector<SharedLevel> roofs = level_roofs(ceilings);
  if (slope > 0) {
    const double top = roofs.empty() ? roofline.y.high : roofs.front().rate;
    const double left = std::max(x.low, roofline.y.low / slope);
    const double right = std::min(x.high, top / slope);
    roofline.roofs.push_back({"DRAM",
                              format_quantity(metric::kBandwidth, slope),
                              {left, left * slope},
                              {right, right * slope}});
  }
  for (const SharedLevel& roof : roofs) {
    roofline.roofs.push_back({roof.name(),
                              format_number(roof.rate) + " " + roof.work.rate(),
                              {slope > 0 ? roof.rate / slope : x.low, roof.rate},
                              {x.high, roof.rate}});
  }
}

}  // namespace

std::optional<Roofline> roofline_of(const RunRows& run) {
  const Ceilings ceilings = ceilings_of(run);
  Roofline roofline;
  Work work;
  const RooflineCases chosen = roofline_cases(run);
  add_points(roofline, chosen.cases, work);
  if (roofline.series.empty() && (ceilings.bandwidth_gbs == 0 || ceilings.levels.empty())) {
    return std::nullopt;
  }
  add_axes(roofline, ceilings, work);
  add_roofs(roofline, ceilings);
  roofline.absent = join_known({chosen.left_out, describe_absent(run)}, " ");
  return roofline;
}

}  // namespace warpgauge::report
