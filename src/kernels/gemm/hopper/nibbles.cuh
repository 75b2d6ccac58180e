#pragma once

// How eight 4-bit weights become four registers of wgmma's A, with one shift, and two or three
// instructions for each register. q - zero is exact, so a weight is rounded at most once, as it is
// scaled.
//
// A word's values i and 4 + i are register i. A thread's upper row has the low half of each byte,
// and its lower row the high half. Masked, they are 16-bit numbers as they stand:
//
//          Low half   High half
//   fp16   1024 + q   1024 + 16 q
//   bf16   128 + q    2^-129 q, since subnormals and the first exponent have the same step

#include "gpu/device/pack.cuh"

namespace warpgauge::gemm::hopper {

template <class T>
struct Nibbles {
  static constexpr bool kIsHalf = std::is_same_v<T, __half>;
  using Two = std::conditional_t<kIsHalf, __half2, __nv_bfloat162>;
  static constexpr uint32_t kBias = kIsHalf ? 0x6400'6400 : 0x4300'4300;

  /// What a row needs for one group: its factor in the low half, and what to add first in the high.
  __device__ static uint32_t constants(float scale, uint32_t zero_point, bool is_lower_row) {
    const auto zero = static_cast<float>(zero_point);
    const float factor = is_lower_row && !kIsHalf ? 4 * scale : scale;
    const float offset = !is_lower_row ? (kIsHalf ? 1024 : 128) + zero
                         : kIsHalf     ? 64 + zero
                                       : zero / 4;
    return make_pack<T, 2>([&](int e) { return e == 0 ? factor : -offset; }).words[0];
  }

  __device__ static float factor_of(uint32_t constants) { return Pack<T, 2>{constants}[0]; }

  /// `rows` has the constants of the upper row, and of the lower. Unless kScales, the products are
  /// still to be multiplied by their factors.
  template <bool kScales>
  __device__ __forceinline__ static uint4 unpack(uint32_t word, uint2 rows) {
    const Two upper = as_two(rows.x);
    const Two lower = as_two(rows.y);
    const Two step = as_two(kIsHalf ? 0x2c00'2c00 : 0x7f00'7f00);  // 2^-4, or 2^127.
    const auto scaled = [](const Two& two, const Two& row) {
      return bits_of(kScales ? __hmul2_rn(two, {row.x, row.x}) : two);
    };
    const auto low = [&](uint32_t bits) {
      return scaled(__hadd2_rn(masked<0x000f'000f>(bits, kBias), {upper.y, upper.y}), upper);
    };
    const auto high = [&](uint32_t bits) {
      return scaled(
          __hfma2(masked<0x00f0'00f0>(bits, kIsHalf ? kBias : 0), step, {lower.y, lower.y}), lower);
    };
    return {low(word), high(word), low(word >> 8U), high(word >> 8U)};
  }

 private:
  using Raw = std::conditional_t<kIsHalf, __half2_raw, __nv_bfloat162_raw>;

  __device__ static Two as_two(uint32_t bits) { return cuda::std::bit_cast<Raw>(bits); }
  __device__ static uint32_t bits_of(const Two& two) {
    return cuda::std::bit_cast<uint32_t>(Raw(two));
  }

  /// The compiler would take two instructions, since one has room for only one constant.
  template <uint32_t kMask>
  __device__ static Two masked(uint32_t bits, uint32_t bias) {
    asm("lop3.b32 %0, %0, %1, %2, 0xea;" : "+r"(bits) : "n"(kMask), "r"(bias));
    return as_two(bits);
  }
};

}  // namespace warpgauge::gemm::hopper
