#pragma once

// What can be inferred from a curve. Each function gives nothing where the curve is not clear.

#include <optional>
#include <span>
#include <vector>

namespace warpgauge {

struct Point {
  double x = 0;
  double y = 0;
};

/// In rising order of x.
using Curve = std::vector<Point>;

/// A flat stretch of a curve.
struct Level {
  double value = 0;
  double first_x = 0;
  double last_x = 0;
  std::optional<double>
      knee_x;  ///< Where the curve is half way to the next level, if there is one.
};

/// The steps of a staircase over a logarithmic x. With fewer than two, there is no knee, and none
/// is given.
std::vector<Level> find_levels(const Curve& curve);

/// The x at which a rising curve stops rising.
std::optional<double> find_saturation(const Curve& curve);

struct Line {
  double intercept = 0;
  double slope = 0;
};

/// The straight, rising line that the points lie on.
std::optional<Line> fit_line(const Curve& curve);

/// The number of banks, from the time of a warp's load against the stride of its lanes in words.
struct Banks {
  int count = 0;
  Line cost;  ///< Against the lanes on the busiest bank.
};
std::optional<Banks> find_banks(const Curve& curve);

/// The value that parts two distinct groups.
std::optional<double> find_split(std::span<const double> values);

}  // namespace warpgauge
