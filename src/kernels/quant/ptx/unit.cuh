#pragma once

// A warp multiplies one unit of weights, which repack.cu has laid out, on the int8 tensor cores.

#include <cuda/std/utility>

#include "kernels/quant/ptx/activations.cuh"

namespace warpgauge::quant::ptx {

/// A lane's sums: for rows g and g + 8 of a tile, and for each of its vectors.
template <int kVectors>
struct Sums {
  float of[2][kVectors] = {};
};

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

/// The upper or the lower 16 rows of a unit.
template <Format kFormat, int kVectors>
class Tile {
 public:
  __device__ Tile(const std::byte* unit, int tile, const Operands<kVectors>& x)
      : codes_(reinterpret_cast<const uint4*>(unit + tile * code_bytes(kFormat) / 2) +
               threadIdx.x % kWarpSize),
        factors_(reinterpret_cast<const uint32_t*>(unit + code_bytes(kFormat))),
        x_(x) {
    const unsigned g = threadIdx.x % kWarpSize / 4;
    factors_ += kFormat == Format::q4_k ? 4 * (16 * tile + g) : 8 * tile + g;
  }

  __device__ __forceinline__ void add_to(Sums<kVectors>& sums) const {
    // The blocks of activations that share a factor d.
    constexpr int kSpan = info_of(kFormat).elements / kBlock;
    unrolled<kUnitBlocks / kSpan>([&](int span) {
      Sums<kVectors> part;
      unrolled<kSpan>([&](int step) {
        const int j = span * kSpan + step;
        const float4 dots = multiply(j);
        for_each_sum([&](int r, int v) {
          const float term = mma::element(dots, 2 * r + v) * x_.d(v, j);
          part.of[r][v] = step == 0 ? term : part.of[r][v] + term;
        });
      });
      for_each_sum([&](int r, int v) { sums.of[r][v] += part.of[r][v] * d(span, r); });
    });
    if constexpr (kFormat == Format::q4_k) subtract_mins(sums);
  }

 private:
  static constexpr int kBits = code_bits(kFormat);
  static constexpr uint32_t kEachByte = 0x01010101;

  template <class Action>
  __device__ __forceinline__ static void for_each_sum(const Action& action) {
    unrolled<2 * kVectors>([&](int i) { action(i % 2, i / 2); });
  }

  [[nodiscard]] __device__ __forceinline__ uint32_t word(int w) const {
    const uint4 four = codes_[w / 4 * kWarpSize];
    return mma::element(four, w % 4);
  }

  [[nodiscard]] __device__ __forceinline__ uint32_t quad(int n) const {
    constexpr uint32_t kTop = (0xff00U >> kBits & 0xffU) * kEachByte;
    if constexpr (kBits == 6) {
      if (n % 4 < 3) return word(n / 4 * 3 + n % 4) & kTop;
      const auto third = [&](int i) { return (word(n / 4 * 3 + i) & ~kTop) << (2 + 2 * i); };
      return third(0) | third(1) | third(2);
    } else {
      const uint32_t bits = word(n * kBits / 8);
      const int shift = n * kBits % 8;
      if (kFormat == Format::q4_k) return bits >> (4 - shift) & 0xf * kEachByte;
      // A sign and the bit below it make -64 or 64.
      if (kFormat == Format::q1_0)
        return lop3<(kLopA & kLopB) | kLopC>(bits << shift, kTop, kTop / 2);
      return bits << shift & kTop;
    }
  }

  /// Of Q4_K's row `r`: d and dmin, and then its twelve bytes of scales and mins.
  [[nodiscard]] __device__ __forceinline__ uint4 head(int r) const {
    return reinterpret_cast<const uint4*>(factors_)[8 * r];
  }

  /// Four of its scales or mins, from the word that has the first four and the nibbles of the rest.
  __device__ __forceinline__ static uint32_t six_bits(uint32_t first, uint32_t nibbles,
                                                      bool later) {
    return later ? (nibbles & 0xf * kEachByte) | (first >> 2U & 0x30 * kEachByte)
                 : first & 0x3f * kEachByte;
  }

  [[nodiscard]] __device__ __forceinline__ float d(int span, int r) const {
    if (kFormat == Format::f16) return 1;
    if (kFormat == Format::q4_k) return Pack<__half, 2>{head(r).x}[0];
    return Pack<__half, 2>{factors_[16 * (kFormat == Format::q6_k ? kUnitBlocks : span)]}[r];
  }

  /// Block `j` of the codes times the activations' codes, with the scales inside a block.
  [[nodiscard]] __device__ __forceinline__ float4 multiply(int j) const {
    const int n = 4 * j;
    const uint2 b = x_.block(j);
    if constexpr (kFormat == Format::f16) {
      const auto half = [&](int q, uint32_t codes, float4 sums) {
        return mma::fp16({word(2 * q), word(2 * q + 2), word(2 * q + 1), word(2 * q + 3)},
                         as_halves(codes), sums);
      };
      return half(n + 2, b.y, half(n, b.x, {}));
    } else if constexpr (kFormat == Format::q6_k) {
      const int4 low = mma::half_int8({quad(n), quad(n + 1)}, b.x, {});
      const int4 high = mma::half_int8({quad(n + 2), quad(n + 3)}, b.y, {});
      const auto scaled = [&](int i) {
        const uint32_t scales = factors_[16 * j] >> i / 2 * 16;
        return static_cast<float>(mma::element(low, i) * static_cast<int8_t>(scales) +
                                  mma::element(high, i) * static_cast<int8_t>(scales >> 8U));
      };
      return {scaled(0), scaled(1), scaled(2), scaled(3)};
    } else {
      // Integers that are added to the bits of this float are added to its value. A subtraction is
      // cheaper than a conversion.
      constexpr int kBits3x2p22 = 0x4b400000;
      const int4 sums = mma::int8({quad(n), quad(n + 1), quad(n + 2), quad(n + 3)}, b,
                                  {kBits3x2p22, kBits3x2p22, kBits3x2p22, kBits3x2p22});
      const auto scaled = [&](int i) {
        const float sum = __int_as_float(mma::element(sums, i)) - 0x3p22F;
        if (kFormat != Format::q4_k) return sum;
        const uint4 own = head(i / 2);
        return sum *
               (__uint_as_float(prmt(six_bits(own.y, own.w, j >= 4), kBits3x2p22, 0x7650 + j % 4)) -
                0x3p22F);
      };
      return {scaled(0), scaled(1), scaled(2), scaled(3)};
    }
  }

  /// Two bytes as halves, less `offset`. A byte below the bits of 1,024 is added to it.
  __device__ __forceinline__ static uint32_t halves_of(uint32_t bytes, uint32_t pair,
                                                       float offset) {
    const __half2 biased =
        cuda::std::bit_cast<__half2_raw>(prmt(bytes, 0x64, 0x4140 + pair * 0x202));
    return cuda::std::bit_cast<uint32_t>(__half2_raw(biased - __float2half2_rn(1024 + offset)));
  }

  __device__ __forceinline__ static uint2 as_halves(uint32_t codes) {
    codes ^= 0x80 * kEachByte;
    return {halves_of(codes, 0, 128), halves_of(codes, 1, 128)};
  }

  /// A row's eight mins times the blocks' sums are one small product.
  __device__ __forceinline__ void subtract_mins(Sums<kVectors>& sums) const {
    const unsigned t = threadIdx.x % 4;
    const auto mins = [&](int r) {
      return halves_of(six_bits(head(r).z, head(r).w >> 4U, t >= 2), t % 2, 0);
    };
    const float4 offsets = mma::half_fp16({mins(0), mins(1)}, x_.sums, {});
    for_each_sum([&](int r, int v) {
      sums.of[r][v] -= Pack<__half, 2>{head(r).x}[1] * mma::element(offsets, 2 * r + v);
    });
  }

  const uint4* codes_;
  const uint32_t* factors_;
  const Operands<kVectors>& x_;
};

/// The loop is not unrolled, since ptxas would then start all 16 mmas at once and spill.
template <Format kFormat, int kVectors>
__device__ __forceinline__ void multiply_unit(const std::byte* unit, const Operands<kVectors>& x,
                                              Sums<kVectors> (&tiles)[2]) {
#pragma unroll 1
  for (int tile = 0; tile < 2; ++tile) {
    Tile<kFormat, kVectors>(unit, tile, x).add_to(tiles[0]);
    cuda::std::swap(tiles[0], tiles[1]);
  }
}

}  // namespace warpgauge::quant::ptx
