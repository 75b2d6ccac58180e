#pragma once

// A warp's products with 2 to 8 vectors, each of which is a column of the mma.

#include "kernels/quant/ptx/activations.cuh"
#include "kernels/quant/ptx/tile.cuh"

namespace warpgauge::quant::ptx {

/// A lane's sums are for vectors 2t and 2t + 1, in the order of the mma's.
template <Format kFormat>
class Batch {
 public:
  static constexpr bool kExists = true;
  static constexpr bool kTakesBatches = true;

  __device__ explicit Batch(unsigned lane) : lane_(lane) {}

  /// Columns past the batch are 0.
  __device__ __forceinline__ void load(const Activations& in, unsigned unit) {
    const int t = static_cast<int>(lane_ % 4);
    const unsigned vector = lane_ / 4;
    const Packet* own = in.packets + ((vector * in.units + unit) * kWarpSize + t);
    Packet packets[kUnitBlocks];
    await<true>(
        packets, in.tag, [&](int j) { return own + ptrdiff_t{j} * kCodePackets; },
        [&](int) { return vector < in.batch; });
    unrolled<kUnitBlocks>([&](int j) {
      codes_[j] = packets[j].payload;
      unrolled<2>([&](int e) {
        steps_[e][j] = d_in(__shfl_sync(kAllLanes, packets[j].more, 8 * t + 4 * e));
      });
      if (j % 2 == 0)
        two_s_ = select_word(j == 2 * t, s_in(packets[j].more, packets[j | 1].more), two_s_);
    });
  }

  __device__ __forceinline__ void add(const std::byte* unit) {
    for_each_tile<kFormat, 1>(unit, lane_, sums_,
                              [&](const auto& tile, Accumulators sums) { return add(tile, sums); });
  }

  /// Writes the strip's sums, and starts the next.
  __device__ __forceinline__ void hand_in(float* partials, unsigned batch) {
    store_columns(partials, lane_, batch,
                  [&](int i) { return sums_[i / 4].of[i % 4] * correction(kFormat); });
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
          const float term = mma::element(dots, i) * steps_[i % 2][j];
          part.of[i] = step == 0 ? term : part.of[i] + term;
        });
      });
      unrolled<4>([&](int i) { sums.of[i] += part.of[i] * tile.d(span * kSpan, i / 2); });
    });
    if constexpr (kFormat == Format::q4_k) {
      // A row's eight mins times the blocks' sums are one small product.
      const unsigned t = lane_ % 4;
      const auto mins = [&](int r) { return halves_of(tile.mins(r, t >= 2), t % 2, 0); };
      const float4 offsets = mma::half_fp16({mins(0), mins(1)}, two_s_, {});
      unrolled<4>([&](int i) { sums.of[i] -= tile.dmin(i / 2) * mma::element(offsets, i); });
    }
    return sums;
  }

  /// Block `j` of the codes times the activations' codes, with the scales inside a block.
  [[nodiscard]] __device__ __forceinline__ float4 multiply(const Tile<kFormat>& tile, int j) const {
    const uint2 b = codes_[j];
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

  unsigned lane_;
  uint2 codes_[kUnitBlocks]{};
  float steps_[2][kUnitBlocks]{};
  uint32_t two_s_ = 0;  ///< Of blocks 2t and 2t + 1.
  Accumulators sums_[2];
};

}  // namespace warpgauge::quant::ptx
