#include "probes/loops/ptx_types.hpp"

#include <cuda_fp8.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace warpgauge::loops {
namespace {

struct Scalar {
  std::string_view name;
  int bits;
};

constexpr std::array<Scalar, 7> kFloats{
    {{"f16", 16}, {"bf16", 16}, {"tf32", 32}, {"f32", 32}, {"f64", 64}, {"e4m3", 8}, {"e5m2", 8}}};
constexpr std::array<Scalar, 6> kIntegerWidths{
    {{"1", 1}, {"4", 4}, {"8", 8}, {"16", 16}, {"32", 32}, {"64", 64}}};

std::string_view part_of(std::string_view type) {
  return type.ends_with("x2") ? type.substr(0, type.size() - 2) : type;
}

uint64_t encode_part(std::string_view type, double value) {
  const auto single = static_cast<float>(value);
  if (type == "f64") return std::bit_cast<uint64_t>(value);
  if (type == "f32") return std::bit_cast<uint32_t>(single);
  if (type == "tf32") return std::bit_cast<uint32_t>(single) & 0xffffe000U;
  if (type == "f16") return __half_raw(__float2half(single)).x;
  if (type == "bf16") return __nv_bfloat16_raw(__float2bfloat16(single)).x;
  if (is_floating(type))
    return __nv_cvt_float_to_fp8(single, __NV_SATFINITE, type == "e4m3" ? __NV_E4M3 : __NV_E5M2);
  const auto whole =
      static_cast<uint64_t>(static_cast<int64_t>(std::clamp(value, -0x1p62, 0x1p62)));
  return bits_of(type) >= 64 ? whole : whole & ((uint64_t{1} << bits_of(type)) - 1);
}

}  // namespace

bool is_floating(std::string_view type) {
  return std::ranges::find(kFloats, part_of(type), &Scalar::name) != kFloats.end();
}

int bits_of(std::string_view type) {
  const std::string_view part = part_of(type);
  const int parts = part == type ? 1 : 2;
  if (is_floating(part)) return parts * std::ranges::find(kFloats, part, &Scalar::name)->bits;
  if (part.find_first_of("bsu") != 0) return 0;
  const auto* width = std::ranges::find(kIntegerWidths, part.substr(1), &Scalar::name);
  return width == kIntegerWidths.end() ? 0 : parts * width->bits;
}

uint64_t encode(std::string_view type, double value) {
  const std::string_view part = part_of(type);
  const uint64_t bits = encode_part(part, value);
  return part == type || bits_of(part) >= 64 ? bits : bits << bits_of(part) | bits;
}

double decode(std::string_view type, uint64_t bits) {
  if (type == "f64") return std::bit_cast<double>(bits);
  if (type == "f32") return std::bit_cast<float>(static_cast<uint32_t>(bits));
  if (type == "f16") return __half2float(__half_raw{static_cast<uint16_t>(bits)});
  return static_cast<int32_t>(bits);
}

}  // namespace warpgauge::loops
