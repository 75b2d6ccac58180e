#pragma once

#include <array>
#include <cstdint>
#include <istream>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/gguf/cursor.hpp"
#include "models/model.hpp"

namespace warpgauge::gguf {

constexpr int64_t kMaxKeys = 10'000;
constexpr int64_t kMaxTensors = 65'536;  ///< For all the parts of a model together.
constexpr int64_t kMaxNameBytes = 512;
constexpr int64_t kMaxNesting = 8;
/// In all the arrays that are short enough to have a number for each layer.
constexpr int64_t kMaxKeptNumbers = 1'000'000;

/// A key's value, without the bulk of a tokenizer: long strings and arrays are passed over.
struct Value {
  int64_t offset = 0;            ///< Of the key in its file.
  std::string type;              ///< "u32", "string", "array of f32".
  int64_t length = 0;            ///< Of an array.
  bool is_whole = false;         ///< An integer, or an array of them.
  std::vector<int64_t> numbers;  ///< If it is whole or bool, and no longer than kMaxLayers.
  std::optional<double> real;    ///< If it is one f32 or f64.
  std::string text;              ///< If it is a string no longer than kMaxNameBytes.
};

struct Tensor {
  int64_t offset = 0;  ///< Of the record in its file.
  std::array<int64_t, 4> sizes{1, 1, 1, 1};
  uint32_t type = 0;

  [[nodiscard]] int64_t columns() const { return sizes[0]; }
  [[nodiscard]] int64_t rows() const { return sizes[1]; }
};

/// The keys and tensor records of a GGUF file. A look-up throws a usage error that names the key,
/// if its value is of the wrong kind.
struct Header {
  std::map<std::string, Value, std::less<>> keys;
  std::map<std::string, Tensor, std::less<>> tensors;
  int64_t header_bytes = 0;
  int64_t missing_bytes = 0;  ///< Of the data. A lower bound if a tensor's type is unknown.

  /// One number, or one for each layer, each from 0 to kMaxDim. Empty if the key is absent.
  [[nodiscard]] std::vector<int64_t> sizes(std::string_view key) const;

  /// One such number, or 0.
  [[nodiscard]] int64_t size(std::string_view key) const;

  /// Empty if the key is absent.
  [[nodiscard]] std::string text(std::string_view key) const;

  /// Null if there is none.
  [[nodiscard]] const Tensor* tensor(std::string_view name) const;
};

/// "key 'NAME' at byte 24", to put before an error's cause.
std::string place(std::string_view kind, std::string_view name, int64_t offset);

/// Reads a file of `file_bytes` as far as the end of its tensor records. Throws a usage error that
/// names the place and the cause.
Header read_header(std::istream& stream, int64_t file_bytes, int64_t limit_bytes = kMaxHeaderBytes);

}  // namespace warpgauge::gguf
