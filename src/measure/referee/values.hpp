#pragma once

// What a tensor's values are like. Each function waits for the GPU.

#include <array>
#include <cmath>
#include <cstdint>

#include "measure/referee/place.hpp"
#include "measure/spec/tensor.hpp"

namespace warpgauge {

struct ValueRange {
  double least = HUGE_VAL;  ///< Of the ordinary values: not NaN, infinite or as large as a mask's.
  double most = -HUGE_VAL;
  bool has_special = false;
  bool is_discrete = true;  ///< Whole numbers and powers of two, as masks, lengths and exponents.
  bool is_ascending = true;
};

/// Of a tensor with any strides.
ValueRange range_of(const Place& place, const Tensor& values);

/// The root mean square of the values other than 0. Those that stand far above the rest, as a
/// mask's -1e9 does, are left out.
double typical_size(const Place& place, const Tensor& values);

/// Sums with random signs, which tell two tensors apart once neither is in memory.
struct Fingerprint {
  std::array<double, 4> sums{};
  double squares = 0;

  /// An estimate of the root of the sum of the squared differences.
  [[nodiscard]] double distance_to(const Fingerprint& other) const;
};

Fingerprint fingerprint_of(const Place& place, const Tensor& values);

}  // namespace warpgauge
