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
  /// Where the curve has gone a tenth of the way to the next level, if there is one, and has left
  /// its noise. A cache starts to miss at its size, but may go on hitting in part long after.
  std::optional<double> knee_x;
};

/// The steps of a staircase over a logarithmic x. With fewer than two, there is no knee, and none
/// is given. `flatness` is the most that a level's highest point may be over its lowest.
std::vector<Level> find_levels(const Curve& curve, double flatness = 1.07);

/// The x at which a curve stops rising in step with x.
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
