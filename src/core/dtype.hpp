#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace warpgauge {

/// Up to int8, the numbers are those of wg_dtype in the C API.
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
  // A case may have these types, and a tensor has their stored_as().
  int4,
  tf32,
  fp32_via_fp16,
};

/// A byte holds two of int4, the first in its low half.
constexpr DType stored_as(DType dtype) {
  if (dtype == DType::int4) return DType::int8;
  return dtype > DType::int4 ? DType::fp32 : dtype;
}

constexpr int64_t size_of(DType dtype) {
  switch (stored_as(dtype)) {
    case DType::boolean:
    case DType::fp8:
    case DType::int8: return 1;
    case DType::fp16:
    case DType::bf16: return 2;
    case DType::fp32:
    case DType::int32: return 4;
    default: return 8;
  }
}

constexpr bool is_floating(DType dtype) {
  return stored_as(dtype) <= DType::fp64 || dtype == DType::fp8;
}

std::string to_string(DType dtype);

/// Takes any common spelling, in any case: "FP16", "half", "torch.float16".
DType parse_dtype(std::string_view text);

}  // namespace warpgauge
