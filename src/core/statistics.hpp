#pragma once

#include <span>
#include <string>

namespace warpgauge {

/// A median and a 95% interval for it, from order statistics, so no distribution is assumed.
/// With fewer than six samples the interval is their whole range, and covers less than 95%.
struct Estimate {
  double median = 0;
  double low = 0;
  double high = 0;

  /// Half the interval's width over the median.
  [[nodiscard]] double relative_error() const {
    return median == 0 ? 0 : (high - low) / 2 / median;
  }
};

/// `samples` must not be empty.
Estimate estimate(std::span<const double> samples);

enum class Verdict { faster, slower, same, inconclusive };

std::string to_string(Verdict verdict);

/// A difference under this fraction is not worth a name.
constexpr double kMinimumEffect = 0.02;

/// How the times `a` compare with the times `b`. It is "same" if the intervals rule out a
/// difference of `minimum_effect`, and "faster" or "slower" if the medians differ by that much and
/// the intervals are apart. Fewer than five samples a side are always inconclusive.
Verdict compare_times(std::span<const double> a, std::span<const double> b,
                      double minimum_effect = kMinimumEffect);

}  // namespace warpgauge
