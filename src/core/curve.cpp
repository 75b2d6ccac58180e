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

bool is_measured(double value) { return std::isfinite(value) && value > 0; }

bool is_positive(const Curve& curve) {
  return std::ranges::all_of(curve, [](Point p) { return is_measured(p.x) && is_measured(p.y); });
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
  double mean_x = 0;
  double xx = 0;  ///< The sum of the squares of x about its mean.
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
  if (xx == 0 || yy == 0) return {{mean.y, 0}, 0, mean.x, xx};
  return {{mean.y - xy / xx * mean.x, xy / xx}, xy * xy / (xx * yy), mean.x, xx};
}

/// The relative changes between neighbours.
void add_changes(std::span<const Point> points, std::vector<double>& changes) {
  for (size_t i = 1; i < points.size(); ++i)
    changes.push_back(std::log(ratio(points[i].y, points[i - 1].y)));
}

/// The relative scatter of a point. It is the median change, so a few steps do not count.
double noise_of(const Curve& curve) {
  std::vector<double> changes;
  add_changes(curve, changes);
  return estimate(changes).median;
}

/// The same on two flat stretches. The median of a few changes is often far too low, so this is
/// their mean, without the largest fifth, where those of stray points lie.
double noise_of(std::span<const Point> a, std::span<const Point> b) {
  constexpr double kMeanOfTheRest = 0.79;  // In standard deviations of a point, for normal noise.
  std::vector<double> changes;
  add_changes(a, changes);
  add_changes(b, changes);
  std::ranges::sort(changes);
  changes.resize(changes.size() - changes.size() / 5);
  return std::reduce(changes.begin(), changes.end()) / static_cast<double>(changes.size()) /
         kMeanOfTheRest;
}

/// Flat runs that are too close in value to be told apart, and the points between them.
struct Plateau {
  std::span<const Point> points;
  double value = 0;  ///< Of its longest run.
};

std::vector<Plateau> find_plateaus(const Curve& curve, double flatness) {
  const double smallest_step = std::pow(flatness, 1.7);
  std::vector<std::span<const Point>> runs;
  add_flat_runs(curve, flatness, runs);
  std::vector<Plateau> plateaus;
  size_t longest = 0;
  for (const std::span<const Point> run : runs) {
    const double value = median_y(run);
    if (plateaus.empty() || ratio(value, plateaus.back().value) >= smallest_step) {
      plateaus.push_back({run});
      longest = 0;
    }
    Plateau& last = plateaus.back();
    if (run.size() > longest) last.value = value;
    longest = std::max(longest, run.size());
    last.points = {last.points.data(), run.data() + run.size()};
  }
  return plateaus;
}

/// Where the points' own trend leads, on logarithmic axes.
struct Forecast {
  double log_y = 0;
  double variance = 0;  ///< In units of one point's.
};

Forecast forecast(std::span<const Point> points, double log_x) {
  Curve logs;
  for (const Point& p : points) logs.push_back({std::log(p.x), std::log(p.y)});
  const Fit fit = least_squares(logs);
  return {fit.line.intercept + fit.line.slope * log_x,
          1 / static_cast<double>(logs.size()) + std::pow(log_x - fit.mean_x, 2) / fit.xx};
}

/// Noise has runs that pass for flat, but they lie within a few times that noise of each other. So
/// has a slow, even slope, but their trends meet half-way. Those of two true levels stay apart.
bool is_step(const Plateau& a, const Plateau& b, double noise) {
  constexpr double kStandardErrors = 6;
  constexpr double kLowestStep = 6;  // In units of the noise.
  const double step = std::log(b.value / a.value);
  const double middle = std::log(a.points.back().x * b.points.front().x) / 2;
  const Forecast before = forecast(a.points, middle);
  const Forecast after = forecast(b.points, middle);
  const double jump = after.log_y - before.log_y;
  return std::abs(step) > kLowestStep * noise && jump / step > 0.5 &&
         std::abs(jump) > kStandardErrors * noise * std::sqrt(before.variance + after.variance);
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
  if (!is_positive(curve)) return {};
  const Curve smooth = smoothed(curve);
  std::vector<Plateau> plateaus = find_plateaus(smooth, flatness);
  // The noise may be heavier on one part of a curve than on the whole.
  const auto noise_over = [&](const Plateau& a, const Plateau& b) {
    const auto as_measured = [&](const Plateau& plateau) {
      return std::span(curve).subspan(plateau.points.data() - smooth.data(), plateau.points.size());
    };
    return std::max(noise_of(curve), noise_of(as_measured(a), as_measured(b)));
  };
  // Of two with no step between them, the shorter is a stretch of a slope, or luck.
  for (auto a = plateaus.begin(); plateaus.end() - a > 1;) {
    const auto b = a + 1;
    if (is_step(*a, *b, noise_over(*a, *b))) {
      ++a;
    } else {
      plateaus.erase(a->points.size() < b->points.size() ? a : b);
      a = plateaus.begin();
    }
  }
  if (plateaus.size() < 2) return {};

  const bool rises = plateaus.back().value > plateaus.front().value;
  std::vector<Level> levels;
  for (size_t i = 0; i < plateaus.size(); ++i) {
    const Plateau& own = plateaus[i];
    Level& level = levels.emplace_back(Level{own.value, own.points.front().x, own.points.back().x});
    if (i + 1 == plateaus.size()) break;
    const Plateau& next = plateaus[i + 1];
    if ((next.value > own.value) != rises) return {};
    const double past_noise =
        3 * noise_over(own, next) * own.value / std::abs(next.value - own.value);
    level.knee_x = crossing(smooth, level.first_x, next.points.back().x,
                            std::lerp(own.value, next.value, std::clamp(past_noise, 0.1, 0.5)));
  }
  return levels;
}

std::optional<double> find_saturation(const Curve& curve) {
  // Slopes on logarithmic axes, where 1 is in step.
  constexpr double kRising = 0.65;
  constexpr double kLevel = 0.45;
  if (!is_positive(curve)) return std::nullopt;
  const auto slope_to = [&](size_t i) {
    return std::log(curve[i].y / curve[i - 1].y) / std::log(curve[i].x / curve[i - 1].x);
  };
  for (size_t i = curve.size(); i-- > 2;) {
    if (std::abs(slope_to(i)) < kLevel) continue;
    // One rise alone may start from a stray point.
    if (slope_to(i) > kRising && slope_to(i - 1) > kLevel && curve.size() - i >= kFewestFlatPoints)
      return curve[i].x;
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
  if (values.size() < kFewestValues || !std::ranges::all_of(values, is_measured))
    return std::nullopt;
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
