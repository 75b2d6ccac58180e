#pragma once

// Passes over one output: what rounding does to it, and how far a result is from that.

#include <cstdint>

#include "measure/check/findings.hpp"
#include "measure/check/tolerance.hpp"
#include "measure/referee/place.hpp"
#include "measure/spec/tensor.hpp"

namespace warpgauge {

/// An element is wrong if its error is above this many of its own standard deviations.
constexpr double kMostDeviations = 7;

/// What is known of the right values of an output. Its tensors are contiguous, of any type.
struct Expectation {
  Tensor exact;
  Tensor written;  ///< If it has data, the reference as it was written, which is as right.
  NumberFormat format;
  ToleranceOverride user;
  double typical = 0;  ///< The typical size of `exact`, where a tolerance needs it.

  // An element's variance is the sum of what these give.
  double* squares = nullptr;  ///< Summed over `runs` noisy runs, of how far it moved.
  int runs = 0;
  double relative_spread = 0;
  double absolute_spread = 0;  ///< Of elements other than 0.

  /// How far it moved at most in runs with `amplification` times the noise. One that went much
  /// further than that explains is at a jump of the function, and may fall on either side.
  double* reach = nullptr;
  double amplification = 1;
};

/// The errors of a result, in each element's standard deviations, after its own rounding.
struct Deviations {
  double worst = 0;
  double squares = 0;
  double count = 0;  ///< Of the elements that could be inexact, or are.

  [[nodiscard]] double rms() const;
};

struct Comparison {
  Findings findings;  ///< Of the elements past the `limit` given.
  Deviations errors;
  Deviations of_zeros;  ///< Those that a result of all zeros would have.
  double logs = 0;  ///< The sum of the logarithms of the errors that are not 0, and their count.
  double inexact = 0;
  double lost = 0;     ///< Zeros in place of values that the type can hold,
  double nonzero = 0;  ///< and all such values.
  double caught = 0;   ///< Of those, the ones at which a 0 would be wrong.
  double cross = 0;    ///< The sum of error x exact, and that of exact squared.
  double power = 0;

  /// The relative error that all elements share: 0.02 if they are 2% too large.
  [[nodiscard]] double bias() const { return power > 0 ? cross / power : 0; }
};

/// With a negative `limit`, the findings are of the lost values instead.
Comparison compare(const Place& place, const Tensor& found, const Expectation& expectation,
                   double limit = kMostDeviations);

/// How far a whole noisy run moved.
struct Movement {
  double size = 0;
  double bias = 0;
};

/// Adds a noisy run to `squares`, or an amplified one to `reach`.
Movement add_run(const Place& place, const Tensor& run, const Expectation& expectation);
void add_amplified_run(const Place& place, const Tensor& run, const Expectation& expectation);

/// Sets `squares` where nothing is known of the computation. Terms may have cancelled, so each
/// element may be off by `roundoff` of the largest of itself, its row's size and `typical`.
void guess_squares(const Place& place, const Expectation& expectation, double roundoff);

/// The elements whose bits differ, in two contiguous tensors of one type.
Findings find_changes(const Place& place, const Tensor& before, const Tensor& after);

}  // namespace warpgauge
