#pragma once

// A warp's products with one vector, which would leave seven columns of the mma idle. So block j of
// the vector goes in column j, beside zeros. A unit's eight mmas then add into the same registers,
// and a lane scales two blocks of a row, and not all eight.

#include "kernels/quant/ptx/activations.cuh"
#include "kernels/quant/ptx/ring.cuh"
#include "kernels/quant/ptx/tile.cuh"

namespace warpgauge::quant::ptx {

/// A lane's sums are over blocks 2t and 2t + 1 of each unit.
template <Format kFormat>
class Single {
 public:
  static constexpr bool kExists = true;
  static constexpr bool kTakesBatches = false;

  __device__ explicit Single(unsigned lane) : lane_(lane) {}

  /// A warp's units come in order. The first are ready while the stage before still works on the
  /// last, so it waits for one only, and the next makes its trip from L2 behind the products.
  __device__ __forceinline__ void load(const Activations& in, unsigned unit) {
    const Packet* own = in.packets + (unit * kWarpSize + lane_);
    Packet packet = next_;
    if (unit < kMultipliers) packet.tag = 0;
    while (__all_sync(kAllLanes, packet.tag == in.tag ? 1 : 0) == 0)
      poll(packet, own, packet.tag != in.tag);
    take(packet);
    if (unit + kMultipliers < in.units) next_ = peek(own + ptrdiff_t{kMultipliers} * kWarpSize);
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
    partials[row_] = total * (kFormat == Format::q1_0 ? 1 : correction(kFormat));
    sums_[0] = sums_[1] = {};
  }

 private:
  __device__ __forceinline__ void take(const Packet& packet) {
    const int t = static_cast<int>(lane_ % 4);
    const uint2 own = packet.payload;
    const uint32_t first = __shfl_sync(kAllLanes, packet.more, 8 * t);
    const uint32_t second = __shfl_sync(kAllLanes, packet.more, 8 * t + 4);
    steps_ = {d_in(first), d_in(second)};
    two_s_ = s_in(first, second);
    unrolled<kUnitBlocks>([&](int j) { codes_[j] = (mmas_ >> j & 1U) != 0 ? own : uint2{}; });
    if constexpr (kFormat == Format::q1_0) {
      // Block j's bits are multiplied where they lie, so a positive weight is worth 2^(7 - j) and
      // a negative one 0. Block 0's are worth 127 and -1: see multiply().
      const int4 sums = mma::int8({kEachByte, kEachByte, kEachByte, kEachByte}, own, {});
      offset_ = steps_.x * (t == 0 ? -63.0F / 64 : -1) * sums.x - steps_.y * sums.y;
      const float unit_of_bit = __uint_as_float((127U - 6 + 2 * t) << 23U);
      steps_ = {steps_.x * unit_of_bit, steps_.y * 2 * unit_of_bit};
    }
  }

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
    } else if constexpr (kFormat == Format::q1_0) {
      // Block 0 needs no mask. It meets whole bytes, and then each of their lower bits inverted,
      // which together add 127.
      sums = {kFloatOrigin, kFloatOrigin, kFloatOrigin, kFloatOrigin};
      unrolled<kUnitBlocks>([&](int j) {
        const auto bits = [&](int i) {
          return j == 0 ? tile.word(i) : ~tile.word(i) & (0x80U >> j) * kEachByte;
        };
        sums = mma::int8({bits(0), bits(1), bits(2), bits(3)}, codes_[j], sums);
      });
      const auto value = [](int sum) { return __int_as_float(sum) - __int_as_float(kFloatOrigin); };
      return {value(sums.x), value(sums.y), value(sums.z), value(sums.w)};
    } else {
      unrolled<kUnitBlocks>([&](int j) { sums = tile.add(j, codes_[j], sums); });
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
    if (kFormat == Format::q1_0) return tile.d(j, r) * (offset_ + first + second);
    if (info_of(kFormat).elements > kBlock) return tile.d(j, r) * (first + second);
    return tile.d(j, r) * first + tile.d(j + 1, r) * second;
  }

  /// The bits of 1.5 x 2^23. A sum that starts there becomes a float by a subtraction, which leaves
  /// the integer pipe to the masks.
  static constexpr int kFloatOrigin = 0x4b400000;

  unsigned lane_;
  unsigned row_ = opaque(lane_ % 4 * 8 + lane_ / 4);  ///< Whose sum this lane hands in.
  /// A bit for each mma in which this lane's column has its codes.
  unsigned mmas_ = opaque(kFormat == Format::q1_0 && lane_ < 4 ? 0xffU : 1U << lane_ / 4);
  Packet next_{};
  uint2 codes_[kUnitBlocks]{};
  float2 steps_{};
  uint32_t two_s_ = 0;
  float offset_ = 0;
  float2 sums_[2]{};
};

}  // namespace warpgauge::quant::ptx
