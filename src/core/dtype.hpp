#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace warpgauge {

/// The numbers of those that a tensor may have are wg_dtype's in the C API.
enum class DType : int32_t {
  fp16,
  bf16,
  fp32,
  fp64,
  int32,
  int64,
  boolean,
  fp8,  ///< e4m3.
  int8,
  uint8,
  int4,  ///< A byte holds two, the first in its low half.
  tf32,
  fp32_via_fp16,
};

/// How a type holds numbers.
struct NumberFormat {
  int32_t digits = 0;        ///< Of the significand, in binary. 0 for whole numbers.
  int32_t min_exponent = 0;  ///< Of the smallest normal number.
  double largest = 0;

  /// The largest relative error of one rounding.
  [[nodiscard]] constexpr double roundoff() const {
    return digits == 0 ? 0 : 1 / static_cast<double>(int64_t{1} << digits);
  }
};

struct TypeInfo {
  DType stored_as;  ///< The type of a tensor that holds it.
  int64_t size_bytes;
  NumberFormat format;  ///< As it is stored.
  /// The first is the one that results use. It is null for a number that is no DType.
  const char* spellings;
};

/// The table of the types. Device code cannot read a host's array, so it is a function.
constexpr TypeInfo info_of(DType dtype) {
  constexpr NumberFormat kSingle{24, -126, 0x1.fffffep127};
  using enum DType;
  switch (dtype) {
    case fp16: return {fp16, 2, {11, -14, 65'504}, "fp16 f16 half float16"};
    case bf16: return {bf16, 2, {8, -126, 0x1.fep127}, "bf16 bfloat16"};
    case fp32: return {fp32, 4, kSingle, "fp32 f32 float float32 single"};
    case fp64: return {fp64, 8, {53, -1022, 0x1.fffffffffffffp1023}, "fp64 f64 double float64"};
    case int32: return {int32, 4, {}, "int32 i32 s32 int"};
    case int64: return {int64, 8, {}, "int64 i64 s64 long"};
    case boolean: return {boolean, 1, {}, "bool"};
    case fp8: return {fp8, 1, {4, -6, 448}, "fp8 f8 e4m3 fp8_e4m3 float8 float8_e4m3fn"};
    case int8: return {int8, 1, {}, "int8 i8 s8"};
    case uint8: return {uint8, 1, {}, "uint8 u8"};
    case int4: return {int8, 1, {}, "int4 i4 s4"};
    case tf32: return {fp32, 4, kSingle, "tf32 tfloat32"};
    case fp32_via_fp16: return {fp32, 4, kSingle, "fp32_via_fp16 fp32-via-fp16 fp32_fast_fp16"};
  }
  return {dtype, 0, {}, nullptr};
}

constexpr DType stored_as(DType dtype) { return info_of(dtype).stored_as; }
constexpr int64_t size_of(DType dtype) { return info_of(dtype).size_bytes; }
constexpr NumberFormat format_of(DType dtype) { return info_of(dtype).format; }
constexpr bool is_floating(DType dtype) { return format_of(dtype).digits > 0; }

/// Whether a tensor may have it. A number from the C API may be no type at all.
constexpr bool is_tensor_type(DType dtype) {
  return size_of(dtype) > 0 && stored_as(dtype) == dtype;
}

std::string to_string(DType dtype);

/// Takes any common spelling, in any case: "FP16", "half", "torch.float16".
DType parse_dtype(std::string_view text);

}  // namespace warpgauge
