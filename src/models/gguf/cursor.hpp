#pragma once

#include <cstdint>
#include <istream>
#include <string>
#include <string_view>

#include "core/numbers.hpp"

namespace warpgauge::gguf {

/// For all the parts of a model together.
constexpr int64_t kMaxHeaderBytes = 128 * kMiB;

/// Walks a file's header through a small window. A step past the end of the file, or past
/// `limit_bytes`, is a usage error before anything is read or allocated.
class Cursor {
 public:
  Cursor(std::istream& stream, int64_t file_bytes, int64_t limit_bytes)
      : stream_(stream), file_bytes_(file_bytes), limit_bytes_(limit_bytes) {}

  [[nodiscard]] int64_t offset() const { return offset_; }

  /// The next bytes, which stay valid until the next call.
  std::string_view peek(int64_t size_bytes);
  std::string_view take(int64_t size_bytes);

  /// A little-endian number of at most 8 bytes.
  uint64_t number(int64_t size_bytes);
  uint32_t u32() { return static_cast<uint32_t>(number(4)); }
  uint64_t u64() { return number(8); }

  /// Throws unless there is room for `count` items, which may be any number that a file claims.
  void expect(uint64_t count, int64_t item_bytes, std::string_view items) const;
  void skip(uint64_t count, int64_t item_bytes, std::string_view items);

 private:
  std::istream& stream_;
  int64_t file_bytes_;
  int64_t limit_bytes_;
  int64_t offset_ = 0;
  int64_t window_offset_ = 0;
  std::string window_;
};

}  // namespace warpgauge::gguf
