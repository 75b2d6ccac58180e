#pragma once

// Packed values of -1, 0 and 1. Each 32 make two words: which of them are not 0, and then which are
// negative. Bit 0 is the first, and the sign of a 0 means nothing.

#include <cstdint>

#include "gpu/device/bits.cuh"
#include "gpu/device/types.cuh"

namespace warpgauge::ternary {

WG_HOST_DEVICE inline int trit_at(const uint32_t* words, int64_t i) {
  const uint32_t* pair = words + i / 32 * 2;
  if ((pair[0] >> i % 32 & 1U) == 0) return 0;
  return (pair[1] >> i % 32 & 1U) != 0 ? -1 : 1;
}

/// Of 32 values.
__device__ __forceinline__ int dot_by_popcount(uint2 a, uint2 b) {
  const uint32_t both = a.x & b.x;
  return __popc(both) - 2 * __popc(both & (a.y ^ b.y));
}

__device__ __forceinline__ int dot_by_popcount(uint4 a, uint4 b) {
  return dot_by_popcount(uint2{a.x, a.y}, uint2{b.x, b.y}) +
         dot_by_popcount(uint2{a.z, a.w}, uint2{b.z, b.w});
}

/// `value` times value `i` of the pair, with no multiplication and no branch.
__device__ __forceinline__ float negate_or_drop(float value, uint2 pair, int i) {
  const uint32_t signed_bits =
      lop3<kLopA ^ (kLopB & kLopC)>(__float_as_uint(value), pair.y << (31 - i), 0x80000000U);
  return __uint_as_float(signed_bits & static_cast<int>(pair.x << (31 - i)) >> 31);
}

}  // namespace warpgauge::ternary
