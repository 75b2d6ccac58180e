#pragma once

// The noise model. Beside each value goes the variance that our kernels' roundings on the way give
// it, and an output is held to that, both element by element and over a row.

#include "measure/check/reference.cuh"

namespace warpgauge::step::noise {

struct Noisy {
  double value;
  double variance;
};

WG_HOST_DEVICE inline double square(double x) { return x * x; }

/// The relative error of one rounding, as a root mean square in units of the roundoff.
constexpr double kRmsRounding = 0.425;
constexpr double kBf16Roundoff = format_of(DType::bf16).roundoff();
constexpr double kFp8Roundoff = format_of(DType::fp8).roundoff();
/// A normal error passes this many standard deviations once in 4 x 10^11.
constexpr double kDeviations = 7;
/// Multiplies the variance of an error that moves many elements together, as that of one logit of
/// attention or of routing does. It does not average out over a row.
constexpr double kShared = 9;
/// Of an output's Accuracy. The noise does not grow with the value, so it goes into the scale.
constexpr int kRoundings = 2;

WG_HOST_DEVICE inline double rounding_of(double value, double roundoff = kBf16Roundoff) {
  return square(kRmsRounding * roundoff * value);
}

WG_HOST_DEVICE inline Noisy rounded(Noisy x) {
  return {x.value, x.variance + rounding_of(x.value)};
}

WG_HOST_DEVICE inline Noisy times(Noisy x, double factor) {
  return {x.value * factor, x.variance * factor * factor};
}

/// cap tanh(x / cap).
WG_HOST_DEVICE inline Noisy capped(Noisy x, double cap) {
  const double share = tanh(x.value / cap);
  return rounded({cap * share, x.variance * square(1 - share * share)});
}

/// By how much the noise of a row may pass its expected size, where so few errors make it up.
inline double spread_of(int64_t errors) { return 1 + 8 / std::sqrt(static_cast<double>(errors)); }

/// 1 for our own code, and more for code that rounds after each operator, or at the user's word.
WG_HOST_DEVICE inline double slack_of(const Io& io, int output) {
  return io.tolerance(output).rtol / (kRoundings * kBf16Roundoff);
}

/// Judges `width` elements of an output from `first`. The bound on the row sees an update that is a
/// few percent off throughout, which no one element would show.
WG_HOST_DEVICE inline void expect_row(const Io& io, const Team& team, int output, int64_t first,
                                      const Noisy* expected, int64_t width, double spread) {
  constexpr double kRowDeviations = 1.25;
  // What the output's own rounding cannot explain. A state may be far larger than its update.
  const auto excess = [&](int64_t i) {
    const double found = io.out(output, first + i);
    const double half_step =
        found != 0 && std::isfinite(found) ? ldexp(kBf16Roundoff, ilogb(found)) : 0;
    return fmax(fabs(found - expected[i].value) - half_step - io.tolerance(output).atol, 0.0);
  };
  double errors = 0;
  double variances = 0;
  for (int64_t i = team.first(); i < width; i += team.step()) {
    errors += square(excess(i));
    variances += expected[i].variance;
  }
  errors = team.sum(errors);
  const double limit = square(kRowDeviations * spread * slack_of(io, output)) * team.sum(variances);
  for (int64_t i = team.first(); i < width; i += team.step()) {
    const auto [value, variance] = expected[i];
    if (errors > limit && square(excess(i)) * static_cast<double>(width) > limit) {
      io.reject(output, first + i, value);
    } else {
      const double allowed = kBf16Roundoff * fabs(value) + kDeviations * spread * sqrt(variance);
      io.expect(output, first + i, value, allowed / (kRoundings * kBf16Roundoff));
    }
  }
}

}  // namespace warpgauge::step::noise
