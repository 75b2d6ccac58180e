#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace warpgauge {

/// The numbers are those of wg_dtype in the C API.
enum class DType : int32_t { fp16, bf16, fp32, fp64, int32, int64, boolean };

constexpr int64_t size_of(DType dtype) {
  switch (dtype) {
    case DType::boolean: return 1;
    case DType::fp16:
    case DType::bf16: return 2;
    case DType::fp32:
    case DType::int32: return 4;
    default: return 8;
  }
}

constexpr bool is_floating(DType dtype) { return dtype <= DType::fp64; }

std::string to_string(DType dtype);

/// Takes any common spelling, in any case: "FP16", "half", "torch.float16".
DType parse_dtype(std::string_view text);

}  // namespace warpgauge
