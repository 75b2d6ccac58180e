#pragma once

// Curves for the tests of inference: recorded ones, and made-up ones with seeded noise.

#include <cmath>
#include <functional>
#include <numbers>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "core/curve.hpp"
#include "core/numbers.hpp"
#include "core/text.hpp"

namespace warpgauge::testing {

constexpr double kKi = 1024;
constexpr double kMi = 1024 * kKi;

inline Curve parse_curve(std::string_view text) {
  Curve curve;
  for (const std::string& point : split(trim(text), " \n")) {
    const std::vector<std::string> parts = split(point, ":");
    curve.push_back({static_cast<double>(parse_integer(parts.at(0))), parse_real(parts.at(1))});
  }
  return curve;
}

inline std::vector<double> parse_values(std::string_view text) {
  std::vector<double> values;
  for (const std::string& value : split(trim(text), " \n")) values.push_back(parse_real(value));
  return values;
}

inline Curve curve_of(const std::vector<int64_t>& xs, const std::function<double(double)>& y) {
  Curve curve;
  for (const int64_t x : xs) curve.push_back({static_cast<double>(x), y(static_cast<double>(x))});
  return curve;
}

/// The standard's distributions differ between libraries, and its engines do not.
class Noise {
 public:
  explicit Noise(int seed) : engine_(seed) {}

  double uniform() { return (static_cast<double>(engine_() >> 11U) + 0.5) * 0x1p-53; }

  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  /// `deviation` is relative: 0.02 is 2%.
  Curve blur(Curve curve, double deviation) {
    for (Point& point : curve) point.y *= std::exp(deviation * normal());
    return curve;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace warpgauge::testing
