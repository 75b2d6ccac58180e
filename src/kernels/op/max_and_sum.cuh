#pragma once

#include <cfloat>

#include "gpu/device/reduce.cuh"
#include "kernels/op/math.cuh"

namespace warpgauge::op {

/// The largest value so far, and the sum of exp(x - largest). It starts from a finite value, so
/// that a stretch of -inf adds zeros and not the NaN of inf - inf.
struct MaxAndSum {
  float largest = -FLT_MAX;
  float total = 0;

  __device__ void raise_to(float value) {
    total *= fast_exp(largest - value);
    largest = value;
  }

  __device__ void merge(const MaxAndSum& other) {
    raise_to(fmaxf(largest, other.largest));
    total += other.total * fast_exp(other.largest - largest);
  }

  [[nodiscard]] __device__ MaxAndSum across(int lanes) const {
    MaxAndSum all = *this;
    all.raise_to(max_of_lanes(largest, lanes));
    all.total = Sum{all.total}.across(lanes).total;
    return all;
  }
};

}  // namespace warpgauge::op
