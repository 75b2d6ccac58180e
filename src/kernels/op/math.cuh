#pragma once

// fp32 functions on the special function unit, each good to a few units in the last place.

#include <numbers>

#include "gpu/device/ptx.cuh"

namespace warpgauge::op {

__device__ inline float fast_exp(float x) { return fast_exp2(x * std::numbers::log2e_v<float>); }

__device__ inline float sigmoid(float x) { return fast_reciprocal(1 + fast_exp(-x)); }

/// log(1 + t) for t from 0 to 1, as the series of 2 atanh(t / (2 + t)). Unlike the hardware's
/// logarithm, it keeps its relative accuracy where t is tiny.
__device__ inline float log1p_to_one(float t) {
  const float s = t * fast_reciprocal(2 + t);
  float series = 0;
#pragma unroll
  for (int power = 13; power > 0; power -= 2) {
    series = power == 13 ? 2.0F / 13 : fmaf(series, s * s, 2.0F / static_cast<float>(power));
  }
  return s * series;
}

}  // namespace warpgauge::op
