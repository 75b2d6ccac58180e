#pragma once

// fp32 functions on the special function unit, each good to a few units in the last place.

#include <numbers>

#include "gpu/ptx.cuh"

namespace warpgauge::op {

__device__ inline float fast_exp(float x) { return fast_exp2(x * std::numbers::log2e_v<float>); }

__device__ inline float sigmoid(float x) { return fast_reciprocal(1 + fast_exp(-x)); }

}  // namespace warpgauge::op
