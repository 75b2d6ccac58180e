#include "core/dtype.hpp"

#include <algorithm>
#include <vector>

#include "core/error.hpp"
#include "core/text.hpp"

namespace warpgauge {
namespace {

/// In the order of DType. The first spelling is the one that results use.
const std::vector<std::vector<std::string>>& spellings() {
  static const std::vector<std::vector<std::string>> table{
      {"fp16", "f16", "half", "float16"},
      {"bf16", "bfloat16"},
      {"fp32", "f32", "float", "float32", "single"},
      {"fp64", "f64", "double", "float64"},
      {"int32", "i32", "s32", "int"},
      {"int64", "i64", "s64", "long"},
      {"bool"},
      {"fp8", "f8", "e4m3", "fp8_e4m3", "float8", "float8_e4m3fn"},
      {"int8", "i8", "s8"},
      {"int4", "i4", "s4"},
      {"tf32", "tfloat32"},
      {"fp32_via_fp16", "fp32-via-fp16", "fp32_fast_fp16"},
  };
  return table;
}

}  // namespace

std::string to_string(DType dtype) { return spellings().at(static_cast<size_t>(dtype)).front(); }

DType parse_dtype(std::string_view text) {
  constexpr std::string_view kTorchPrefix = "torch.";
  std::string name = to_lower(trim(text));
  if (name.starts_with(kTorchPrefix)) name.erase(0, kTorchPrefix.size());
  std::vector<std::string> valid;
  for (const auto& names : spellings()) {
    if (std::ranges::find(names, name) != names.end()) return static_cast<DType>(valid.size());
    valid.push_back(names.front());
  }
  throw usage_error(unknown_name("type", text, valid));
}

}  // namespace warpgauge
