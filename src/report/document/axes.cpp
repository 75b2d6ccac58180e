#include "report/document/axes.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "report/document/figures.hpp"
#include "report/document/quantities.hpp"

namespace warpgauge::report {
namespace {

constexpr int kMostSteps = 7;
constexpr int kMostLogarithmicSteps = 10;
constexpr int kMostMetricSteps = 5;

/// The least round step that is no less than `least`: 1, 2 or 5 in a decade, or a power of two.
double round_step(double least, bool binary) {
  if (binary) return std::exp2(std::ceil(std::log2(std::max(least, 1.0))));
  const double decade = std::pow(10.0, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (factor * decade >= least) return factor * decade;
  }
  return 10 * decade;
}

/// The multiples of `step` from `low` to `high`. Counted, as adding a step to a huge value may
/// leave it unchanged.
std::vector<double> multiples(double step, double low, double high) {
  std::vector<double> values;
  for (int i = 0; i <= kMostLogarithmicSteps; ++i) {
    const double value = (std::ceil(low / step) + i) * step;
    if (value <= high) values.push_back(value);
  }
  return values;
}

void add_tick(Axis& axis, std::string_view name, double value) {
  const bool sized = is_size(name) && value != 0;
  axis.ticks.push_back({value, sized ? format_binary_size(value) : format_brief(value)});
}

/// How far from the middle of the axis the values lie on average.
double lopsidedness(const Axis& axis, const std::vector<double>& values) {
  double sum = 0;
  for (const double value : values) sum += axis.place(value);
  return std::abs((sum / static_cast<double>(values.size())) - 0.5);
}

bool suits_logarithm(const Axis& linear, const std::vector<double>& values) {
  constexpr double kLeastRatio = 8;
  if (linear.low <= 0 || linear.high < kLeastRatio * linear.low) return false;
  Axis logarithmic = linear;
  logarithmic.logarithmic = true;
  return lopsidedness(logarithmic, values) < lopsidedness(linear, values);
}

}  // namespace

Axis parameter_axis(std::string_view name, const std::vector<double>& values) {
  Axis axis{.title = quantity_title(name), .low = values.front(), .high = values.back()};
  axis.logarithmic = suits_logarithm(axis, values);
  if (axis.logarithmic) {
    const double low = std::log2(axis.low);
    const double high = std::log2(axis.high);
    // Steps of 1, 2, 5 or 10 doublings all meet 1 KiB, 1 MiB and 1 GiB.
    const double step = round_step(std::max((high - low) / kMostLogarithmicSteps, 1.0), false);
    for (const double power : multiples(step, low, high)) add_tick(axis, name, std::exp2(power));
  } else {
    const double step =
        round_step(std::max((axis.high - axis.low) / kMostSteps, 1.0), is_size(name));
    for (const double value : multiples(step, axis.low, axis.high)) add_tick(axis, name, value);
  }
  return axis;
}

Axis metric_axis(std::string_view name, double greatest) {
  constexpr double kLeastRange = 1e-9;
  if (greatest < kLeastRange) greatest = 1;
  const double step = round_step(greatest / kMostMetricSteps, is_size(name));
  Axis axis{.title = quantity_title(name), .high = std::ceil(greatest / step) * step};
  // A time in a cell picks its own unit, but the ticks of an axis share one.
  if (name.ends_with("_us")) axis.title += " (µs)";
  if (name.ends_with("_percent")) axis.title += " (%)";
  for (const double value : multiples(step, 0, axis.high)) add_tick(axis, name, value);
  return axis;
}

void thin_ticks(Axis& axis) {
  constexpr double kLeastGap = 0.16;
  std::vector<Tick> kept;
  for (Tick& tick : axis.ticks) {
    if (kept.empty() || axis.place(tick.value) - axis.place(kept.back().value) >= kLeastGap)
      kept.push_back(std::move(tick));
  }
  axis.ticks = std::move(kept);
}

Axis decades_axis(std::string title, double least, double greatest) {
  constexpr double kRoom = 0.1;
  constexpr double kFarthest = 30;
  const double low = std::floor(std::clamp(std::log10(least) - kRoom, -kFarthest, kFarthest - 1));
  const double high = std::ceil(std::clamp(std::log10(greatest) + kRoom, low + 1, kFarthest));
  Axis axis{.title = std::move(title),
            .low = std::pow(10.0, low),
            .high = std::pow(10.0, high),
            .logarithmic = true};
  for (const double power : multiples(std::ceil((high - low) / kMostSteps), low, high)) {
    add_tick(axis, "", std::pow(10.0, power));
  }
  return axis;
}

}  // namespace warpgauge::report
