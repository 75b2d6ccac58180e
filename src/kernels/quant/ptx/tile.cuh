#pragma once

// Reads the upper or the lower 16 rows of a unit, which repack.cu has laid out, as mma operands.

#include "gpu/device/bits.cuh"
#include "gpu/device/mma.cuh"
#include "kernels/quant/blocks.cuh"
#include "kernels/quant/ptx/schedule.hpp"

// Offsets within a tile or a row fit in 32 bits, and 64 would cost instructions.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace warpgauge::quant::ptx {

constexpr uint32_t kEachByte = 0x01010101;

/// What turns sums of codes at the top of their bytes into sums of weights.
constexpr float correction(Format format) {
  switch (format) {
    case Format::q1_0: return 0x1p-6F;
    case Format::tq2_0: return -0x1p-6F;
    case Format::q4_0: return 0x1p-4F;
    case Format::q6_k: return 0x1p-2F;
    default: return 1;
  }
}

/// Two bytes as halves, less `offset`. A byte below the bits of 1,024 is added to it.
__device__ __forceinline__ uint32_t halves_of(uint32_t bytes, uint32_t pair, float offset) {
  const __half2 biased = cuda::std::bit_cast<__half2_raw>(prmt(bytes, 0x64, 0x4140 + pair * 0x202));
  return cuda::std::bit_cast<uint32_t>(__half2_raw(biased - __float2half2_rn(1024 + offset)));
}

/// A lane has rows g and g + 8, which are `r` = 0 and 1. Its blocks `j` are of 32 columns.
template <Format kFormat>
class Tile {
 public:
  __device__ Tile(const std::byte* unit, int tile, unsigned lane)
      : codes_(reinterpret_cast<const uint4*>(unit + tile * code_bytes(kFormat) / 2) + lane),
        factors_(reinterpret_cast<const uint32_t*>(unit + code_bytes(kFormat))) {
    const unsigned g = lane / 4;
    factors_ += kFormat == Format::q4_k ? 4 * (16 * tile + g) : 8 * tile + g;
  }

  [[nodiscard]] __device__ __forceinline__ uint32_t word(int w) const {
    const uint4 four = codes_[w / 4 * kWarpSize];
    return mma::element(four, w % 4);
  }

  /// Of 16-bit weights: the operand for columns 16 i to 16 i + 15.
  [[nodiscard]] __device__ __forceinline__ uint4 step(int i) const {
    return {word(4 * i), word(4 * i + 1), word(4 * i + 2), word(4 * i + 3)};
  }

  /// Adds block `j` times the activations' codes `b`. It is not for Q6_K or f16.
  [[nodiscard]] __device__ __forceinline__ int4 add(int j, uint2 b, int4 sums) const {
    return mma::int8({quad(j, 0), quad(j, 1), quad(j, 2), quad(j, 3)}, b, sums);
  }

  /// The same for one half of a block of Q6_K, which has a scale of its own.
  [[nodiscard]] __device__ __forceinline__ int4 add_half(int j, int half, uint2 b,
                                                         int4 sums) const {
    return mma::half_int8({quad(j, 2 * half), quad(j, 2 * half + 1)}, half == 0 ? b.x : b.y, sums);
  }

  /// The same for f16.
  [[nodiscard]] __device__ __forceinline__ float4 add(int j, uint2 b, float4 sums) const {
    unrolled<2>([&](int half) {
      const uint32_t codes = (half == 0 ? b.x : b.y) ^ 0x80 * kEachByte;
      sums =
          mma::fp16(step(2 * j + half), {halves_of(codes, 0, 128), halves_of(codes, 1, 128)}, sums);
    });
    return sums;
  }

  /// The factor d that block `j` has.
  [[nodiscard]] __device__ __forceinline__ float d(unsigned j, int r) const {
    constexpr int kSpan = info_of(kFormat).elements / kBlock;
    if (kFormat == Format::f16) return 1;
    if (kFormat == Format::q4_k) return Pack<__half, 2>{head(r).x}[0];
    return Pack<__half, 2>{factors_[16 * (kFormat == Format::q6_k ? kUnitBlocks : j / kSpan)]}[r];
  }

  /// The sums of the two halves of a block of Q6_K, each times its scale.
  [[nodiscard]] __device__ __forceinline__ float scaled(unsigned j, int r, int low,
                                                        int high) const {
    const uint32_t scales = factors_[16 * j] >> r * 16;
    return static_cast<float>(low * static_cast<int8_t>(scales) +
                              high * static_cast<int8_t>(scales >> 8U));
  }

  // Of Q4_K. Scales and mins come as bytes: of the first four blocks, or of the later four.

  [[nodiscard]] __device__ __forceinline__ float dmin(int r) const {
    return Pack<__half, 2>{head(r).x}[1];
  }
  [[nodiscard]] __device__ __forceinline__ uint32_t scales(int r, bool later) const {
    return six_bits(head(r).y, head(r).w, later);
  }
  [[nodiscard]] __device__ __forceinline__ uint32_t mins(int r, bool later) const {
    return six_bits(head(r).z, head(r).w >> 4U, later);
  }

 private:
  [[nodiscard]] __device__ __forceinline__ uint32_t quad(int j, int i) const {
    constexpr int kBits = code_bits(kFormat);
    constexpr uint32_t kTop = (0xff00U >> kBits & 0xffU) * kEachByte;
    if constexpr (kBits == 6) {
      if (i < 3) return word(3 * j + i) & kTop;
      const auto third = [&](int n) { return (word(3 * j + n) & ~kTop) << (2 + 2 * n); };
      return third(0) | third(1) | third(2);
    } else {
      const uint32_t bits = word(j * kBits / 8 * 4 + i);
      const int shift = j * kBits % 8;
      if (kFormat == Format::q4_k) return bits >> (4 - shift) & 0xf * kEachByte;
      // A sign and the bit below it make -64 or 64.
      if (kFormat == Format::q1_0)
        return lop3<(kLopA & kLopB) | kLopC>(bits << shift, kTop, kTop / 2);
      return bits << shift & kTop;
    }
  }

  /// d and dmin, and then the twelve bytes of scales and mins.
  [[nodiscard]] __device__ __forceinline__ uint4 head(int r) const {
    return reinterpret_cast<const uint4*>(factors_)[8 * r];
  }

  __device__ __forceinline__ static uint32_t six_bits(uint32_t first, uint32_t nibbles,
                                                      bool later) {
    return later ? (nibbles & 0xf * kEachByte) | (first >> 2U & 0x30 * kEachByte)
                 : first & 0x3f * kEachByte;
  }

  const uint4* codes_;
  const uint32_t* factors_;
};

/// Calls `action(tile, its two sums)` for both tiles of a unit. With many codes the loop is not
/// unrolled, since ptxas would then start all 16 mmas at once and spill.
template <Format kFormat, int kAtOnce, class Accumulators, class Action>
__device__ __forceinline__ void for_each_tile(const std::byte* unit, unsigned lane,
                                              Accumulators (&sums)[2], const Action& action) {
#pragma unroll kAtOnce
  for (int tile = 0; tile < 2; ++tile) {
    const Accumulators done = action(Tile<kFormat>(unit, tile, lane), sums[0]);
    sums[0] = sums[1];
    sums[1] = done;
  }
}

/// Writes a strip's sums where each vector is a column of the mma. `sum(i)` gives a lane's four of
/// the upper tile, and then of the lower.
template <class Sums>
__device__ __forceinline__ void store_columns(float* partials, unsigned lane, unsigned batch,
                                              const Sums& sum) {
  unrolled<8>([&](int i) {
    if (const unsigned vector = lane % 4 * 2 + i % 2; vector < batch)
      partials[vector * kPartialStride + i / 2 * 8 + lane / 4] = sum(i);
  });
}

}  // namespace warpgauge::quant::ptx
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
