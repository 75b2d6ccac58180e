#pragma once

// New values for a user's input, made from the given ones so that they keep their meaning.

#include <cstdint>

#include "measure/referee/values.hpp"

namespace warpgauge {

enum class Variation : int32_t {
  none,
  /// Each value moves 5 to 15% towards 0, or towards the end of their range that is nearest to it.
  /// That keeps the range, zeros, signs, order, symmetry and the places of NaN and masks.
  scale,
  shuffle,   ///< The same, with the elements in a random order.
  jitter,    ///< As `scale`, with a factor for each element, which loses order and symmetry.
  reorder,   ///< Whole slices of the first dimension change places, alike in all that have as many.
  resample,  ///< Each element is drawn from the given ones, so some repeat.
};

/// Writes the elements of `given`, varied, at the same strides from `to`. The same `key` gives the
/// same values. `input` tells the inputs of one call apart.
void write_varied(const Place& place, const Tensor& given, const ValueRange& range,
                  Variation variation, uint64_t key, int input, void* to);

/// Random errors like those of rounding. Each is uniform, up to the sum of the three sizes.
struct Perturbation {
  double relative = 0;
  double subnormal = 0;  ///< No larger than the value itself.
  double absolute = 0;
  double largest_whole = -1;  ///< Whole numbers up to this size stay exact.
  double amplification = 1;   ///< With the same key, a negative one moves each the other way.
  uint64_t key = 0;
};

/// Both tensors are contiguous, and they may be the same.
void write_perturbed(const Place& place, const Tensor& values, const Perturbation& by,
                     const Tensor& to);

}  // namespace warpgauge
