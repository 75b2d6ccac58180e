#include "report/sections/size_plots.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "core/ceiling_rows.hpp"
#include "core/statistics.hpp"
#include "core/text.hpp"
#include "report/document/axes.hpp"
#include "report/document/describe.hpp"
#include "report/document/figures.hpp"
#include "report/document/language.hpp"
#include "report/document/quantities.hpp"
#include "report/sections/variants.hpp"

namespace warpgauge::report {
namespace {

/// A sweep over many parameters would bury the table under its plots.
constexpr size_t kMostPlots = 12;

double figure(const Result& row, const char* name) { return row.find_metric(name).value_or(0); }

Shape shape_of(const Result& row) {
  const auto* shape = std::get_if<Shape>(row.params.find("shape"));
  return shape == nullptr ? Shape() : *shape;
}

bool is_bound_by_memory(const Result* row) {
  return figure(*row, metric::kOfPeakBandwidth) >= figure(*row, metric::kOfPeakCompute);
}

/// Where memory bounds some cases and arithmetic others, no one size orders them, and a line
/// through all would zigzag. Then those that differ in their first dimension alone get a plot of
/// their own.
std::vector<Rows> split_by_weights(const Rows& variant) {
  if (std::ranges::all_of(variant, is_bound_by_memory) ||
      std::ranges::none_of(variant, is_bound_by_memory)) {
    return {variant};
  }
  const auto other_dimensions = [](const Result& row) {
    Shape shape = shape_of(row);
    if (!shape.empty()) shape.front() = 0;
    return to_string(Value(shape));
  };
  std::vector<Rows> parts;
  Rows rest;
  for (const Rows& rows : split_by(variant, other_dimensions)) {
    const bool is_a_series = shared_params(rows).find("shape") == nullptr;
    Rows& part = is_a_series ? parts.emplace_back() : rest;
    part.insert(part.end(), rows.begin(), rows.end());
  }
  if (!rest.empty()) parts.push_back(std::move(rest));
  return parts;
}

/// Operations if arithmetic bounds any case, since its bandwidth would look like a loss.
const char* rate_of(const Rows& rows) {
  const Result& best = **std::ranges::max_element(
      rows, {}, [](const Result* row) { return figure(*row, metric::kOfPeak); });
  if (best.metrics.contains(metric::kBandwidth) && std::ranges::all_of(rows, is_bound_by_memory))
    return metric::kBandwidth;
  return best.metrics.contains(metric::kFlops) ? metric::kFlops : metric::kOps;
}

/// What lies along the x axis.
struct Size {
  std::string name;  ///< It gives the ticks their unit.
  std::string title;
  std::function<double(const Result&)> of;
  double least_span = 1;  ///< Up to this ratio, cases are of one size.
};

/// "N in NxNx4096", if the dimensions that vary are equal in each case.
std::optional<Size> common_dimension(const Rows& cases) {
  const Shape first = shape_of(*cases.front());
  std::set<size_t> varying;
  for (const Result* row : cases) {
    const Shape shape = shape_of(*row);
    if (shape.size() != first.size()) return std::nullopt;
    for (size_t i = 0; i < shape.size(); ++i) {
      if (shape[i] != first[i]) varying.insert(i);
    }
  }
  if (varying.empty()) return std::nullopt;
  const size_t lead = *varying.begin();
  std::vector<std::string> dimensions;
  for (size_t i = 0; i < first.size(); ++i) {
    const auto follows = [&](const Result* row) {
      return shape_of(*row)[i] == shape_of(*row)[lead];
    };
    if (varying.contains(i) && !std::ranges::all_of(cases, follows)) return std::nullopt;
    dimensions.push_back(varying.contains(i) ? "N" : std::to_string(first[i]));
  }
  return Size{"",
              first.size() == 1 ? tr("elements") : tr("N in the shape {}", join(dimensions, "x")),
              [=](const Result& row) { return static_cast<double>(shape_of(row)[lead]); }};
}

Size size_of(const Rows& cases, const Params& shared, std::string_view rate) {
  if (const std::optional<Size> dimension = common_dimension(cases)) return *dimension;
  if (const Params own = own_params(*cases.front(), shared);
      shared.find("shape") != nullptr && !own.empty()) {
    const std::string name = own.begin()->first;
    return {name, quantity_title(name), [name](const Result& row) {
              const auto* value = std::get_if<int64_t>(row.params.find(name));
              return value == nullptr ? 0 : static_cast<double>(*value);
            }};
  }
  // Shapes that hold the same work differ a little in their indices and their rounding.
  constexpr double kSameWork = 1.05;
  const auto bytes = [](const Result& row) {
    return figure(row, metric::kReadBytes) + figure(row, metric::kWrittenBytes);
  };
  const auto operations = [](const Result& row) {
    return operation_rate(row).value_or(0) * figure(row, metric::kTime) / 1e6;
  };
  if (rate == metric::kBandwidth)
    return {metric::kSize, tr("bytes read and written"), bytes, kSameWork};
  return {metric::kFlops, tr("operations (10^9)"), operations, kSameWork};
}

Axis axis_of(const Size& size, const std::vector<double>& places) {
  constexpr size_t kFewPlaces = 6;
  if (size.name == metric::kFlops) return decades_axis(size.title, places.front(), places.back());
  Axis axis = parameter_axis(size.name, places);
  axis.title = size.title;
  if (places.size() > kFewPlaces || size.name == metric::kSize) return axis;
  axis.ticks.clear();
  for (const double place : places) {
    const bool is_long = place >= 1e6 && !is_size(size.name);
    axis.ticks.push_back(
        {place, is_long ? format_scaled(place, "", 1) : quantity_cell(size.name, place).text});
  }
  return axis;
}

/// The rate at which a row would score 100%.
std::optional<double> ceiling_of(const Rows& repeats, const char* rate) {
  std::vector<double> ceilings;
  for (const Result* row : repeats) {
    const double ceiling = 100 * figure(*row, rate) / figure(*row, metric::kOfCeiling);
    if (std::isnormal(ceiling)) ceilings.push_back(ceiling);
  }
  return ceilings.empty() ? std::nullopt : std::optional(estimate(ceilings).median);
}

/// `impls` are those of all variants, so that each keeps its colour.
std::optional<Chart> plot_of(const Rows& variant, const std::vector<std::string>& impls,
                             const Sides& sides, const SustainedRates& sustained) {
  constexpr double kLargest = 1e18;
  const char* rate = rate_of(variant);
  const auto case_of = [](const Result& row) { return row.params.key(); };
  Rows cases;
  for (const Rows& rows : split_by(variant, case_of)) cases.push_back(rows.front());
  const Params shared = shared_params(cases);
  const Size size = size_of(cases, shared, rate);
  std::map<std::string, double> places;
  std::set<double> distinct;
  std::erase_if(cases, [&](const Result* row) {
    const double place = size.of(*row);
    if (std::isnan(place) || place <= 0 || place > kLargest) return true;
    distinct.insert(places[case_of(*row)] = place);
    return false;
  });
  if (distinct.empty() || *distinct.rbegin() <= size.least_span * *distinct.begin())
    return std::nullopt;

  const Result& first = *variant.front();
  const Params worth_telling = without_neutral(first.benchmark, shared);
  const Result setup{.settings = first.settings};
  Chart chart{.x = axis_of(size, {distinct.begin(), distinct.end()}),
              .subject = join_known({first.benchmark, describe_params(worth_telling),
                                     describe_context({first.timing, {&setup}})},
                                    " ")};
  const auto x_of = [&](const Result& row) { return places.at(case_of(row)); };
  for (size_t i = 0; i < impls.size(); ++i) {
    Rows rows = variant;
    std::erase_if(rows, [&](const Result* row) {
      return row->impl != impls[i] || !places.contains(case_of(*row));
    });
    add_line(chart, {impls[i], i % kColours, rows, rate, x_of}, sides);
  }
  if (chart.series.empty()) return std::nullopt;
  add_line(chart,
           {tr("ceiling"), kInk, cases, rate, x_of,
            [&](const Rows& repeats) { return ceiling_of(repeats, rate); }},
           sides);
  const size_t lines = chart.series.size();
  const auto sustained_rate = [&](const Rows& repeats) {
    return std::string_view(rate) == metric::kBandwidth ? std::nullopt
                                                        : sustained.rate_for(*repeats.front());
  };
  add_line(chart, {tr("sustained on random data"), kInk, cases, rate, x_of, sustained_rate}, sides);
  if (chart.series.size() > lines) chart.series.back().pen.dashes = 2;
  finish_lines(chart, rate, sides);
  return chart;
}

}  // namespace

Plots size_plots(const Rows& rows, const Sides& sides, const SustainedRates& sustained) {
  Rows timed = ours_first(rows);
  std::erase_if(timed, [](const Result* row) {
    return !row->was_measured() ||
           (!row->metrics.contains(metric::kBandwidth) && !operation_rate(*row));
  });
  std::vector<std::string> impls;
  for (const Rows& same : split_by(timed, [](const Result& row) { return row.impl; }))
    impls.push_back(same.front()->impl);
  Plots plots;
  for (const Rows& variant : split_into_variants(timed)) {
    for (const Rows& part : split_by_weights(variant)) {
      if (plots.charts.size() == kMostPlots) return plots;
      if (auto chart = plot_of(part, impls, sides, sustained))
        plots.charts.push_back(std::move(*chart));
    }
  }
  return plots;
}

}  // namespace warpgauge::report
