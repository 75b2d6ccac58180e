#include "core/curve.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "core/statistics.hpp"

namespace warpgauge {
namespace {

constexpr size_t kFewestFlatPoints = 3;
constexpr double kShortestLevel = 1.2;  ///< Its last x over its first.

double ratio(double a, double b) { return std::max(a, b) / std::min(a, b); }

double median_y(std::span<const Point> points) {
  std::vector<double> values(points.size());
  std::ranges::transform(points, values.begin(), &Point::y);
  return estimate(values).median;
}

double spread(std::span<const Point> points) {
  const auto [low, high] = std::ranges::minmax(points, {}, &Point::y);
  return high.y / low.y;
}

bool is_positive(const Curve& curve) {
  return std::ranges::all_of(
      curve, [](const Point& p) { return std::isfinite(p.y) && p.y > 0 && p.x > 0; });
}

/// A median of three removes a stray point, and leaves a staircase as it is.
Curve smoothed(const Curve& curve) {
  Curve result = curve;
  for (size_t i = 1; i + 1 < curve.size(); ++i) result[i].y = median_y({&curve[i - 1], 3});
  return result;
}

/// Takes the longest flat run, then looks on both sides of it.
void add_flat_runs(std::span<const Point> points, double flatness,
                   std::vector<std::span<const Point>>& runs) {
  std::span<const Point> best;
  for (size_t first = 0, end = 1; end <= points.size(); ++end) {
    while (spread(points.subspan(first, end - first)) > flatness) ++first;
    if (end - first > best.size()) best = points.subspan(first, end - first);
  }
  if (best.size() < kFewestFlatPoints) return;
  const auto start = static_cast<size_t>(best.data() - points.data());
  add_flat_runs(points.first(start), flatness, runs);
  if (best.back().x / best.front().x >= kShortestLevel) runs.push_back(best);
  add_flat_runs(points.subspan(start + best.size()), flatness, runs);
}

/// The last x between `from` and `to` at which the curve passes `y`.
double crossing(const Curve& curve, double from, double to, double y) {
  for (size_t i = curve.size() - 1; i > 0; --i) {
    const Point& a = curve[i - 1];
    const Point& b = curve[i];
    if (a.x >= from && b.x <= to && a.y != b.y && (a.y - y) * (b.y - y) <= 0)
      return a.x * std::pow(b.x / a.x, (y - a.y) / (b.y - a.y));
  }
  return from;
}

struct Fit {
  Line line;
  double explained = 0;  ///< The share of the variance.
};

Fit least_squares(const Curve& curve) {
  Point mean;
  for (const Point& p : curve) mean = {mean.x + p.x, mean.y + p.y};
  mean = {mean.x / static_cast<double>(curve.size()), mean.y / static_cast<double>(curve.size())};
  double xx = 0;
  double xy = 0;
  double yy = 0;
  for (const Point& p : curve) {
    xx += (p.x - mean.x) * (p.x - mean.x);
    xy += (p.x - mean.x) * (p.y - mean.y);
    yy += (p.y - mean.y) * (p.y - mean.y);
  }
  if (xx == 0 || yy == 0) return {};
  return {{mean.y - xy / xx * mean.x, xy / xx}, xy * xy / (xx * yy)};
}

int lanes_on_busiest_bank(int64_t stride_words, int banks) {
  constexpr int kLanes = 32;
  std::map<int64_t, int> lanes;
  int most = 1;
  for (int lane = 0; lane < kLanes && stride_words != 0; ++lane)
    most = std::max(most, ++lanes[lane * stride_words % banks]);
  return most;
}

}  // namespace

std::vector<Level> find_levels(const Curve& curve, double flatness) {
  const double smallest_step = std::pow(flatness, 1.7);  // Levels that are closer are one.
  if (!is_positive(curve)) return {};
  const Curve smooth = smoothed(curve);
  std::vector<std::span<const Point>> runs;
  add_flat_runs(smooth, flatness, runs);

  std::vector<Level> levels;
  size_t longest = 0;  // Of the runs that make up the last level, which takes its value from it.
  for (const std::span<const Point> run : runs) {
    const double value = median_y(run);
    if (levels.empty() || ratio(value, levels.back().value) >= smallest_step) {
      levels.push_back({.first_x = run.front().x});
      longest = 0;
    }
    if (run.size() > longest) levels.back().value = value;
    longest = std::max(longest, run.size());
    levels.back().last_x = run.back().x;
  }
  if (levels.size() < 2) return {};

  // A slow, even slope also has runs that pass for flat. Between true levels it is much steeper.
  const bool rises = levels.back().value > levels.front().value;
  for (size_t i = 0; i + 1 < levels.size(); ++i) {
    Level& level = levels[i];
    const Level& next = levels[i + 1];
    const double knee =
        crossing(smooth, level.first_x, next.last_x, (level.value + next.value) / 2);
    const auto near_knee = [&](const Point& p) { return ratio(p.x, knee) <= 2; };
    Curve around;
    std::ranges::copy_if(smooth, std::back_inserter(around), near_knee);
    const double step = ratio(level.value, next.value);
    const double width = std::max(level.last_x / level.first_x, next.last_x / next.first_x);
    const double steepness = around.size() < 2 ? step : std::min(step, spread(around));
    if ((next.value > level.value) != rises ||
        std::log(steepness) / std::log(4.0) < 2 * std::log(flatness) / std::log(width)) {
      return {};
    }
    level.knee_x =
        crossing(smooth, level.first_x, next.last_x, 0.9 * level.value + 0.1 * next.value);
  }
  return levels;
}

std::optional<double> find_saturation(const Curve& curve) {
  // Slopes on logarithmic axes, where 1 is in step.
  constexpr double kRising = 0.65;
  constexpr double kLevel = 0.45;
  if (!is_positive(curve)) return std::nullopt;
  for (size_t i = curve.size(); i-- > 1;) {
    const double slope =
        std::log(curve[i].y / curve[i - 1].y) / std::log(curve[i].x / curve[i - 1].x);
    if (std::abs(slope) < kLevel) continue;
    if (slope > kRising && curve.size() - i >= kFewestFlatPoints) return curve[i].x;
    break;
  }
  return std::nullopt;
}

std::optional<Line> fit_line(const Curve& curve) {
  constexpr size_t kFewestPoints = 4;
  if (curve.size() < kFewestPoints) return std::nullopt;
  const Fit fit = least_squares(curve);
  return fit.explained > 0.98 && fit.line.slope > 0 ? std::optional(fit.line) : std::nullopt;
}

std::optional<Banks> find_banks(const Curve& curve) {
  std::optional<Banks> found;
  for (int banks = 8; banks <= 128; banks *= 2) {
    Curve by_lanes = curve;
    for (Point& p : by_lanes) p.x = lanes_on_busiest_bank(std::llround(p.x), banks);
    const std::optional<Line> cost = fit_line(by_lanes);
    if (cost && found) return std::nullopt;  // These strides cannot tell the two apart.
    if (cost) found = {banks, *cost};
  }
  return found;
}

std::optional<double> find_split(std::span<const double> values) {
  // The best cut through one even spread explains 75% of the variance, and through a bell 64%.
  constexpr double kClearlyTwo = 0.85;
  constexpr double kSmallestGap = 1.12;
  constexpr size_t kFewestValues = 16;
  if (values.size() < kFewestValues) return std::nullopt;
  std::vector<double> sorted(values.begin(), values.end());
  std::ranges::sort(sorted);
  const std::span<const double> kept =
      std::span(sorted).subspan(sorted.size() / 50, sorted.size() - sorted.size() / 50 * 2);
  const auto count = static_cast<double>(kept.size());
  const double total = std::accumulate(kept.begin(), kept.end(), 0.0);
  const double variance = std::inner_product(kept.begin(), kept.end(), kept.begin(), 0.0) / count -
                          total * total / (count * count);
  std::optional<double> split;
  double best = kClearlyTwo * variance;
  double below = 0;
  for (size_t i = 1; i < kept.size(); ++i) {
    below += kept[i - 1];
    const double share = static_cast<double>(i) / count;
    const double low = below / static_cast<double>(i);
    const double high = (total - below) / (count - static_cast<double>(i));
    const double between = share * (1 - share) * (high - low) * (high - low);
    if (share > 0.1 && share < 0.9 && high > kSmallestGap * low && between > best) {
      best = between;
      split = (kept[i - 1] + kept[i]) / 2;
    }
  }
  return split;
}

}  // namespace warpgauge
