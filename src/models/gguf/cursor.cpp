#include "models/gguf/cursor.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/format.hpp"

namespace warpgauge::gguf {
namespace {

constexpr int64_t kWindowBytes = 64 * kKiB;

}  // namespace

void Cursor::expect(uint64_t count, int64_t item_bytes, std::string_view items) const {
  int64_t size_bytes = 0;
  if (__builtin_mul_overflow(count, item_bytes, &size_bytes) ||
      size_bytes > limit_bytes_ - offset_) {
    throw usage_error(fmt::format("{} {} would take the header over the limit of {} MiB", count,
                                  items, kMaxHeaderBytes / kMiB));
  }
  if (size_bytes > file_bytes_ - offset_) {
    throw usage_error(
        fmt::format("the file is cut off at byte {}, inside its header", file_bytes_));
  }
}

void Cursor::skip(uint64_t count, int64_t item_bytes, std::string_view items) {
  expect(count, item_bytes, items);
  offset_ += static_cast<int64_t>(count) * item_bytes;
}

std::string_view Cursor::peek(int64_t size_bytes) {
  expect(size_bytes, 1, "more bytes");
  if (offset_ + size_bytes > window_offset_ + std::ssize(window_)) {
    window_offset_ = offset_;
    window_.resize(std::clamp(kWindowBytes, size_bytes, file_bytes_ - offset_));
    if (!stream_.seekg(offset_).read(window_.data(), std::ssize(window_))) {
      throw usage_error(fmt::format("the file cannot be read from byte {}", offset_));
    }
  }
  return std::string_view(window_).substr(offset_ - window_offset_, size_bytes);
}

std::string_view Cursor::take(int64_t size_bytes) {
  const std::string_view bytes = peek(size_bytes);
  offset_ += size_bytes;
  return bytes;
}

uint64_t Cursor::number(int64_t size_bytes) {
  uint64_t value = 0;
  unsigned shift = 0;
  for (const char byte : take(size_bytes)) {
    value |= uint64_t{static_cast<unsigned char>(byte)} << shift;
    shift += 8;
  }
  return value;
}

}  // namespace warpgauge::gguf
