#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace warpgauge::gguf {

/// One of ggml's types. A row of a tensor is a whole number of blocks.
struct TensorType {
  uint32_t id;
  std::string_view name;
  int64_t block_elements;
  int64_t block_bytes;
};

std::optional<TensorType> find_type(uint32_t id);

/// "q4_k", or "type_57" for an id that is not known.
std::string type_name(uint32_t id);

}  // namespace warpgauge::gguf
