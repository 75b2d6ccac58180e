#pragma once

// Builds GGUF headers, well-formed or not, and reads them from memory.

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "models/gguf/header.hpp"
#include "models/gguf/reader.hpp"

namespace warpgauge::testing {

constexpr uint32_t kF32 = 0;
constexpr uint32_t kF16 = 1;
constexpr uint32_t kQ8 = 8;

enum class Id : uint32_t { u8, i8, u16, i16, u32, i32, f32, boolean, string, array, u64, i64, f64 };

inline std::string little(uint64_t value, int size_bytes) {
  std::string bytes;
  for (int i = 0; i < size_bytes; ++i, value >>= 8U) bytes += static_cast<char>(value);
  return bytes;
}

inline std::string id(Id type) { return little(static_cast<uint32_t>(type), 4); }
inline std::string counted(const std::string& text) { return little(text.size(), 8) + text; }
inline std::string u32_value(uint64_t value) { return id(Id::u32) + little(value, 4); }
inline std::string text_value(const std::string& text) { return id(Id::string) + counted(text); }

/// Without its elements.
inline std::string array_of(Id type, uint64_t length) {
  return id(Id::array) + id(type) + little(length, 8);
}

inline std::string list_value(const std::vector<uint32_t>& values) {
  std::string bytes = array_of(Id::i32, values.size());
  for (const uint32_t value : values) bytes += little(value, 4);
  return bytes;
}

/// A tensor's record after its name. The row length is first.
inline std::string record(const std::vector<uint64_t>& sizes, uint32_t type, uint64_t offset = 0) {
  std::string bytes = little(sizes.size(), 4);
  for (const uint64_t size : sizes) bytes += little(size, 8);
  return bytes + little(type, 4) + little(offset, 8);
}

inline std::string preamble(uint64_t tensors, uint64_t keys, uint32_t version = 3) {
  return "GGUF" + little(version, 4) + little(tensors, 8) + little(keys, 8);
}

struct GgufBuilder {
  std::map<std::string, std::string> keys;
  std::map<std::string, std::string> tensors;

  void weight(int layer, const std::string& name, const std::vector<uint64_t>& sizes,
              uint32_t type = kF16) {
    tensors["blk." + std::to_string(layer) + "." + name + ".weight"] = record(sizes, type);
  }

  /// Removes each tensor that has `part` in its name.
  void drop(const std::string& part) {
    std::erase_if(tensors,
                  [&](const auto& entry) { return entry.first.find(part) != std::string::npos; });
  }

  [[nodiscard]] std::string header(uint32_t version = 3) const {
    std::string bytes = preamble(tensors.size(), keys.size(), version);
    for (const auto& [name, value] : keys) bytes += counted(name) + value;
    for (const auto& [name, rest] : tensors) bytes += counted(name) + rest;
    return bytes;
  }
};

/// A dense model 64 wide, with 4 heads of 16, 2 kv_heads, an ffn of 96 and 100 tokens.
inline GgufBuilder small_llama(int layers = 3) {
  GgufBuilder file;
  file.keys = {{"general.architecture", text_value("llama")},
               {"llama.embedding_length", u32_value(64)},
               {"llama.block_count", u32_value(layers)},
               {"llama.attention.head_count", u32_value(4)},
               {"llama.attention.head_count_kv", u32_value(2)},
               {"llama.rope.dimension_count", u32_value(16)},
               {"llama.feed_forward_length", u32_value(96)}};
  file.tensors = {{"token_embd.weight", record({64, 100}, kF16)},
                  {"output.weight", record({64, 100}, kQ8)}};
  for (int layer = 0; layer < layers; ++layer) {
    file.weight(layer, "attn_q", {64, 64});
    file.weight(layer, "attn_k", {64, 32});
    file.weight(layer, "attn_v", {64, 32});
    file.weight(layer, "attn_output", {64, 64});
    file.weight(layer, "ffn_gate", {64, 96});
    file.weight(layer, "ffn_up", {64, 96});
    file.weight(layer, "ffn_down", {96, 64});
  }
  return file;
}

inline Model read_gguf(const std::string& bytes) {
  std::istringstream stream(bytes);
  return gguf::read_model(gguf::read_header(stream, std::ssize(bytes)));
}

/// As if all the data followed.
inline Model read_gguf(const GgufBuilder& file) {
  std::istringstream stream(file.header());
  gguf::Header header = gguf::read_header(stream, std::ssize(file.header()));
  header.missing_bytes = 0;
  return gguf::read_model(header);
}

/// One of the files that fixtures/make_fixtures.py writes.
inline std::filesystem::path fixture(const std::string& name) {
  // Under ccache, __FILE__ is relative to the build folder, whose tests/ holds this program.
  const auto build = std::filesystem::canonical("/proc/self/exe").parent_path().parent_path();
  return (build / __FILE__).parent_path() / "fixtures" / name;
}

inline std::string fixture_bytes(const std::string& name) {
  std::ostringstream bytes;
  bytes << std::ifstream(fixture(name), std::ios::binary).rdbuf();
  return bytes.str();
}

}  // namespace warpgauge::testing
