#pragma once

// A warp's products with 2 to 8 vectors, each of which is a column of the mma.

#include "kernels/quant/ptx/activations.cuh"
#include "kernels/quant/ptx/schedule.hpp"
#include "kernels/quant/ptx/tile.cuh"

namespace warpgauge::quant::ptx {

/// A lane's sums are for vectors 2t and 2t + 1, in the order of the mma's.
template <Format kFormat>
class Batch {
 public:
  /// From L2, since other SMs have written them. Columns past the batch repeat its last vector.
  __device__ __forceinline__ void load(const UnitOfActivations& unit, unsigned batch) {
    const unsigned t = threadIdx.x % 4;
    const unsigned vector = min(threadIdx.x % kWarpSize / 4, batch - 1);
    unrolled<kUnitBlocks / 2>([&](int i) { codes_[i] = __ldcg(&unit.codes[i][4 * vector + t]); });
    unrolled<4>([&](int i) {
      steps_[i / 2][i % 2] =
          __ldcg(reinterpret_cast<const float4*>(unit.d[min(2 * t + i / 2, batch - 1)]) + i % 2);
    });
    two_s_ = __ldcg(reinterpret_cast<const uint32_t*>(unit.s[vector]) + t);
  }

  __device__ __forceinline__ void add(const std::byte* unit) {
    for_each_tile<kFormat, 1>(unit, sums_,
                              [&](const auto& tile, Accumulators sums) { return add(tile, sums); });
  }

  /// Writes the strip's sums, and starts the next.
  __device__ __forceinline__ void hand_in(float* partials, unsigned batch) {
    const unsigned lane = threadIdx.x % kWarpSize;
    unrolled<8>([&](int i) {
      if (const unsigned vector = lane % 4 * 2 + i % 2; vector < batch) {
        partials[vector * kPartialStride + i / 2 * 8 + lane / 4] =
            sums_[i / 4].of[i % 4] * correction(kFormat);
      }
    });
    sums_[0] = sums_[1] = {};
  }

 private:
  struct Accumulators {
    float of[4] = {};
  };

  [[nodiscard]] __device__ __forceinline__ Accumulators add(const Tile<kFormat>& tile,
                                                            Accumulators sums) const {
    // The blocks of activations that share a factor d.
    constexpr int kSpan = info_of(kFormat).elements / kBlock;
    unrolled<kUnitBlocks / kSpan>([&](int span) {
      Accumulators part;
      unrolled<kSpan>([&](int step) {
        const int j = span * kSpan + step;
        const float4 dots = multiply(tile, j);
        unrolled<4>([&](int i) {
          const float term = mma::element(dots, i) * mma::element(steps_[i % 2][j / 4], j % 4);
          part.of[i] = step == 0 ? term : part.of[i] + term;
        });
      });
      unrolled<4>([&](int i) { sums.of[i] += part.of[i] * tile.d(span * kSpan, i / 2); });
    });
    if constexpr (kFormat == Format::q4_k) {
      // A row's eight mins times the blocks' sums are one small product.
      const unsigned t = threadIdx.x % 4;
      const auto mins = [&](int r) { return halves_of(tile.mins(r, t >= 2), t % 2, 0); };
      const float4 offsets = mma::half_fp16({mins(0), mins(1)}, two_s_, {});
      unrolled<4>([&](int i) { sums.of[i] -= tile.dmin(i / 2) * mma::element(offsets, i); });
    }
    return sums;
  }

  /// Block `j` of the codes times the activations' codes, with the scales inside a block.
  [[nodiscard]] __device__ __forceinline__ float4 multiply(const Tile<kFormat>& tile, int j) const {
    const uint4& two = codes_[j / 2];
    const uint2 b = j % 2 == 0 ? uint2{two.x, two.y} : uint2{two.z, two.w};
    if constexpr (kFormat == Format::f16) {
      return tile.add(j, b, float4{});
    } else if constexpr (kFormat == Format::q6_k) {
      const int4 low = tile.add_half(j, 0, b, {});
      const int4 high = tile.add_half(j, 1, b, {});
      return {tile.scaled(j, 0, low.x, high.x), tile.scaled(j, 0, low.y, high.y),
              tile.scaled(j, 1, low.z, high.z), tile.scaled(j, 1, low.w, high.w)};
    } else {
      // Integers that are added to the bits of this float are added to its value. A subtraction is
      // cheaper than a conversion.
      constexpr int kBits3x2p22 = 0x4b400000;
      const int4 sums = tile.add(j, b, int4{kBits3x2p22, kBits3x2p22, kBits3x2p22, kBits3x2p22});
      const auto scaled = [&](int i) {
        const float sum = __int_as_float(mma::element(sums, i)) - 0x3p22F;
        if (kFormat != Format::q4_k) return sum;
        const uint32_t scale = prmt(tile.scales(i / 2, j >= 4), kBits3x2p22, 0x7650 + j % 4);
        return sum * (__uint_as_float(scale) - 0x3p22F);
      };
      return {scaled(0), scaled(1), scaled(2), scaled(3)};
    }
  }

  uint4 codes_[kUnitBlocks / 2]{};
  float4 steps_[2][2]{};
  uint32_t two_s_ = 0;  ///< Of blocks 2t and 2t + 1.
  Accumulators sums_[2];
};

}  // namespace warpgauge::quant::ptx
