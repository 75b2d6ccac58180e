#pragma once

// A warp's products with one vector, which would leave seven columns of the mma idle. So block j of
// the vector goes in column j, beside zeros. A unit's eight mmas then add into the same registers,
// and a lane scales two blocks of a row, and not all eight.

#include "kernels/quant/ptx/activations.cuh"
#include "kernels/quant/ptx/tile.cuh"

namespace warpgauge::quant::ptx {

/// A lane's sums are over blocks 2t and 2t + 1 of each unit.
template <Format kFormat>
class Single {
 public:
  static constexpr bool kExists = true;
  static constexpr bool kTakesBatches = false;

  __device__ explicit Single(unsigned lane) : lane_(lane) {}

  /// A warp's units come in order. It waits for several at once, which take one trip to L2.
  __device__ __forceinline__ void load(const Activations& in, unsigned unit) {
    const unsigned g = lane_ / 4;
    const int t = static_cast<int>(lane_ % 4);
    if (unit / kMultipliers % kAhead == 0) {
      const Packet* own = in.packets + (unit * kWarpSize + lane_);
      await(
          ahead_, in.tag, [&](int i) { return own + ptrdiff_t{i} * kMultipliers * kWarpSize; },
          [&](int i) { return unit + i * kMultipliers < in.units; });
    } else {
      unrolled<kAhead - 1>([&](int i) { ahead_[i] = ahead_[i + 1]; });
    }
    const uint2 own = ahead_[0].payload;
    const uint32_t first = __shfl_sync(kAllLanes, ahead_[0].more, 8 * t);
    const uint32_t second = __shfl_sync(kAllLanes, ahead_[0].more, 8 * t + 4);
    steps_ = {d_in(first), d_in(second)};
    two_s_ = s_in(first, second);
    unrolled<kUnitBlocks>(
        [&](int j) { codes_[j] = g == static_cast<unsigned>(j) ? own : uint2{}; });
    if constexpr (kFormat == Format::q1_0) {
      // Its bits are multiplied where they lie, so that of block j is worth 2^(7 - j), or -128 at
      // the top. The products are with all weights positive, less twice those with the set bits.
      const int4 sums = mma::int8({kEachByte, kEachByte, kEachByte, kEachByte}, own, {});
      all_positive_ = steps_.x * sums.x + steps_.y * sums.y;
      const auto unit_of_bit = static_cast<float>(1U << 2 * t) * -0x1p-6F;
      steps_ = {steps_.x * (t == 0 ? -unit_of_bit : unit_of_bit), steps_.y * 2 * unit_of_bit};
    }
  }

  __device__ __forceinline__ void add(const std::byte* unit) {
    constexpr int kAtOnce = code_bits(kFormat) <= 4 ? 2 : 1;
    for_each_tile<kFormat, kAtOnce>(unit, lane_, sums_, [&](const auto& tile, float2 sums) {
      const float4 dots = multiply(tile);
      return float2{sums.x + weigh(tile, 0, dots.x, dots.y),
                    sums.y + weigh(tile, 1, dots.z, dots.w)};
    });
  }

  /// Writes the strip's sums, and starts the next. Four lanes add up four rows, and each keeps one.
  __device__ __forceinline__ void hand_in(float* partials, unsigned /*batch*/) {
    const auto swap = [&](unsigned bit, float first, float second) {
      const bool keeps_second = (lane_ & bit) != 0;
      return (keeps_second ? second : first) +
             __shfl_xor_sync(kAllLanes, keeps_second ? first : second, static_cast<int>(bit));
    };
    const float total = swap(1, swap(2, sums_[0].x, sums_[1].x), swap(2, sums_[0].y, sums_[1].y));
    partials[lane_ % 4 * 8 + lane_ / 4] =
        total * (kFormat == Format::q1_0 ? 1 : correction(kFormat));
    sums_[0] = sums_[1] = {};
  }

 private:
  [[nodiscard]] __device__ __forceinline__ float4 multiply(const Tile<kFormat>& tile) const {
    std::conditional_t<kFormat == Format::f16, float4, int4> sums{};
    if constexpr (kFormat == Format::q6_k) {
      int4 high{};
      unrolled<kUnitBlocks>([&](int j) {
        sums = tile.add_half(j, 0, codes_[j], sums);
        high = tile.add_half(j, 1, codes_[j], high);
      });
      const unsigned j = lane_ % 4 * 2;
      return {tile.scaled(j, 0, sums.x, high.x), tile.scaled(j + 1, 0, sums.y, high.y),
              tile.scaled(j, 1, sums.z, high.z), tile.scaled(j + 1, 1, sums.w, high.w)};
    } else {
      unrolled<kUnitBlocks>([&](int j) {
        if constexpr (kFormat == Format::q1_0) {
          const auto bits = [&](int i) { return tile.word(i) & (0x80U >> j) * kEachByte; };
          sums = mma::int8({bits(0), bits(1), bits(2), bits(3)}, codes_[j], sums);
        } else {
          sums = tile.add(j, codes_[j], sums);
        }
      });
      return {static_cast<float>(sums.x), static_cast<float>(sums.y), static_cast<float>(sums.z),
              static_cast<float>(sums.w)};
    }
  }

  /// Row `r`'s two sums of codes, times all their factors.
  [[nodiscard]] __device__ __forceinline__ float weigh(const Tile<kFormat>& tile, int r,
                                                       float first, float second) const {
    const unsigned j = lane_ % 4 * 2;
    first *= steps_.x;
    second *= steps_.y;
    if constexpr (kFormat == Format::q4_k) {
      const Pack<__half, 2> scales{halves_of(tile.scales(r, j >= 4), j / 2 % 2, 0)};
      const Pack<__half, 2> mins{halves_of(tile.mins(r, j >= 4), j / 2 % 2, 0)};
      const Pack<__half, 2> s{two_s_};
      return tile.d(j, r) * (scales[0] * first + scales[1] * second) -
             tile.dmin(r) * (mins[0] * s[0] + mins[1] * s[1]);
    }
    if (kFormat == Format::q1_0) return tile.d(j, r) * (all_positive_ + first + second);
    if (info_of(kFormat).elements > kBlock) return tile.d(j, r) * (first + second);
    return tile.d(j, r) * first + tile.d(j + 1, r) * second;
  }

  static constexpr int kAhead = 3;

  unsigned lane_;
  Packet ahead_[kAhead]{};
  uint2 codes_[kUnitBlocks]{};
  float2 steps_{};
  uint32_t two_s_ = 0;
  float all_positive_ = 0;
  float2 sums_[2]{};
};

}  // namespace warpgauge::quant::ptx
