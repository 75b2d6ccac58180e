#include "report/sections/step/charts.hpp"

#include <algorithm>
#include <functional>
#include <set>
#include <tuple>

#include "report/document/axes.hpp"
#include "report/document/describe.hpp"
#include "report/document/figures.hpp"
#include "report/document/language.hpp"
#include "report/sections/sides.hpp"
#include "report/sections/step/words.hpp"

namespace warpgauge::report {
namespace {

using Size = int64_t StepInfo::*;

struct Curve {
  std::string name;
  size_t colour = 0;
  std::function<std::optional<double>(const StepTable&)> time_us;
};

std::vector<Curve> curves_of(const std::vector<StepTables>& sides) {
  std::vector<std::string> impls;
  for (const StepTables& side : sides) {
    for (const StepTable* step : side) {
      for (const Result* row : step->whole) {
        if (std::ranges::count(impls, row->impl) == 0) impls.push_back(row->impl);
      }
    }
  }
  std::vector<Curve> curves;
  curves.reserve(impls.size() + 2);
  for (const std::string& impl : impls) {
    curves.push_back({impl, curves.size() % kColours, [impl](const StepTable& step) {
                        const auto own = std::ranges::find(step.whole, impl, &Result::impl);
                        return own == step.whole.end() ? std::nullopt : step.time_us(**own);
                      }});
  }
  curves.push_back({tr("sum of our kernels"), curves.size() % kColours, &StepTable::sum_us});
  curves.push_back({tr("limit"), kInk, &StepTable::floor_us});
  return curves;
}

std::set<int64_t> values_of(const std::vector<StepTables>& sides, Size size) {
  std::set<int64_t> values;
  for (const StepTables& side : sides) {
    for (const StepTable* step : side) values.insert(step->info.*size);
  }
  return values;
}

bool has_extrapolated_run(const StepTables& steps) {
  return std::ranges::any_of(
      steps, [](const StepTable* step) { return step->is_cut() && !step->whole.empty(); });
}

Series series_of(const Curve& curve, const StepTables& steps, Size along, const std::string& side) {
  constexpr double kGreatest = 1e18;  // It keeps the arithmetic of an axis finite.
  Series series;
  for (const StepTable* step : steps) {
    const auto rate = step->tokens_per_s(curve.time_us(*step));
    if (!rate || *rate > kGreatest) continue;
    const std::string what = join_known({side, describe_sizes(step->info), curve.name}, tr(", "));
    series.points.push_back({static_cast<double>(step->info.*along), *rate,
                             tr("{}: {}", what, tr("{} tokens/s", format_number(*rate)))});
  }
  return series;
}

/// The steps of `sides` differ only `along` that size.
std::optional<Chart> plot_of(const std::vector<StepTables>& sides,
                             const std::vector<std::string>& names, Size along) {
  const std::set<int64_t> sizes = values_of(sides, along);
  const std::set<double> places(sizes.begin(), sizes.end());
  if (places.size() < 2) return std::nullopt;
  Chart chart{.x = parameter_axis("", {places.begin(), places.end()})};
  constexpr size_t kFewPlaces = 8;
  if (places.size() <= kFewPlaces) {
    chart.x.ticks.clear();
    for (const double place : places) chart.x.ticks.push_back({place, format_brief(place)});
  }
  for (const Curve& curve : curves_of(sides)) {
    const size_t before = chart.series.size();
    for (size_t side = 0; side < sides.size(); ++side) {
      Series series = series_of(curve, sides[side], along, names[side]);
      const size_t dashes = curve.colour == kInk || sides.size() > 1 ? 0 : curve.colour;
      series.pen = side + 1 < sides.size() ? Pen{curve.colour, 1, true}
                                           : Pen{curve.colour, dashes % kMostSeries};
      if (!series.points.empty()) chart.series.push_back(std::move(series));
    }
    if (chart.series.size() > before) chart.series.back().name = curve.name;
  }
  return chart.series.empty() ? std::nullopt : std::optional(std::move(chart));
}

}  // namespace

Breakdown breakdown_of(const StepTable& step) {
  const auto all_us = step.is_measured ? step.sum_us() : step.floor_us();
  if (!all_us) return {};
  Breakdown breakdown{tr("{}: {}", step.is_measured ? tr("Time in one step") : tr("Floors"),
                         describe_sizes(step.info))};
  for (const StepPart& part : step.parts) {
    const double floor_us = part.floor_us().value_or(0);
    const double time_us = part.time_us().value_or(0);
    breakdown.bars.push_back({part_label(part), floor_us, time_us,
                              time_cell(step.is_measured ? time_us : floor_us).text});
  }
  std::ranges::sort(breakdown.bars, std::greater{},
                    [](const Bar& bar) { return std::tie(bar.whole, bar.floor, bar.label); });
  return breakdown;
}

Plots step_plots(const std::vector<StepTables>& sides, const std::vector<std::string>& names) {
  const StepInfo& any = sides.back().front()->info;
  Plots plots;
  for (const Size along : {&StepInfo::batch, &StepInfo::length}) {
    const bool by_batch = along == &StepInfo::batch;
    const Size fixed = by_batch ? &StepInfo::length : &StepInfo::batch;
    const std::set<int64_t> values = values_of(sides, fixed);
    for (const int64_t value : std::set{*values.begin(), *values.rbegin()}) {
      std::vector<StepTables> kept = sides;
      for (StepTables& side : kept)
        std::erase_if(side, [&](const StepTable* step) { return step->info.*fixed != value; });
      std::optional<Chart> chart = plot_of(kept, names, along);
      if (!chart) continue;
      chart->x.title = by_batch ? tr("batch") : length_title(any);
      chart->subject =
          fmt::format("{}{}{} {}", step_title(any), tr(", "),
                      by_batch ? length_title(any) : tr("batch"), count_cell(value).text);
      if (std::ranges::any_of(kept, has_extrapolated_run))
        chart->subject += tr("; ") + tr("with extrapolated points");
      finish_lines(*chart, metric::kTokens, {names});
      plots.charts.push_back(std::move(*chart));
    }
  }
  return plots;
}

}  // namespace warpgauge::report
