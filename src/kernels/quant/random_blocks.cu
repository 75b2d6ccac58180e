#include "kernels/quant/random_blocks.hpp"

#include <cmath>
#include <utility>

#include "measure/inputs/own_generator.cuh"

namespace warpgauge::quant {
namespace {

/// Random bytes in blocks, each with fp16 factors near +-`scale`.
struct Blocks {
  int64_t size_bytes;
  int64_t factors_at;
  int64_t factors;
  float scale;
  bool is_ternary;  ///< No pair of bits is 3.

  WG_HOST_DEVICE double operator()(const InputGenerator& from, int64_t i) const {
    const uint64_t bits = random_bits(from.key, i / 2);
    auto pair = static_cast<uint16_t>(bits >> 48U);
    if (const int64_t at = i % size_bytes - factors_at; at >= 0 && at / 2 < factors) {
      const float size = scale * (static_cast<float>(pair + 0x8000) * 0x1p-16F);
      pair = __half_as_ushort(__float2half(bits % 2 == 0 ? size : -size));
    } else if (is_ternary) {
      pair &= ~(pair >> 1U & 0x5555U);
    }
    return static_cast<int8_t>(pair >> i % 2 * 8);
  }
};

}  // namespace

Input random_blocks(std::string name, Format format, Shape bytes, double variance) {
  if (format == Format::f16) {
    bytes.back() /= 2;
    return {
        std::move(name), DType::fp16, bytes, {.scale = static_cast<float>(std::sqrt(variance))}};
  }
  constexpr double kMeanSquareOfFactors = 13.0 / 12;
  const FormatInfo info = info_of(format);
  const auto scale =
      static_cast<float>(std::sqrt(variance / info.mean_square / kMeanSquareOfFactors));
  return {.name = std::move(name),
          .dtype = DType::int8,
          .shape = bytes,
          .generator = own_generator(
              Blocks{info.bytes, info.factors_at, info.factors, scale, format == Format::tq2_0})};
}

}  // namespace warpgauge::quant
