#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace warpgauge {

/// The limit on a config, a list of shapes, and one line of results.
constexpr size_t kMaxTextBytes = size_t{16} << 20U;

/// The byte order mark that Windows programs put before UTF-8.
constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";

std::string read_binary_file(const std::filesystem::path& path, size_t limit_bytes = kMaxTextBytes);

/// A whole file as UTF-8 without a byte order mark. It may have been saved as UTF-16.
std::string read_text_file(const std::filesystem::path& path, size_t limit_bytes = kMaxTextBytes);

/// Whether this process has read the file through this header, under any name.
bool was_read(const std::filesystem::path& path);

/// Replaces the file that `path` leads to with `text`, and keeps its mode. If that fails, what the
/// file held is still there.
void write_text_file(const std::filesystem::path& path, std::string_view text);

/// The lines of a text file of any length, in the encodings of read_text_file.
class LineReader {
 public:
  explicit LineReader(const std::filesystem::path& path);

  /// The next line without its ending. Throws if it is longer than kMaxTextBytes.
  std::optional<std::string> next();

  /// "FILE:LINE" of the line last read.
  [[nodiscard]] std::string where() const;

 private:
  std::filesystem::path path_;
  std::unique_ptr<std::istream> stream_;
  int64_t line_ = 0;
};

/// "cannot write 'PATH': No space left on device", from errno.
std::string system_failure(std::string_view action, const std::filesystem::path& path);

/// Writes all of `bytes` to a descriptor. On failure it returns false and errno says why.
bool write_all(int descriptor, std::string_view bytes);

/// Owns a POSIX file descriptor.
class FileDescriptor {
 public:
  FileDescriptor() = default;
  explicit FileDescriptor(int descriptor) : descriptor_(descriptor) {}
  FileDescriptor(FileDescriptor&& other) noexcept;
  FileDescriptor& operator=(FileDescriptor&& other) noexcept;
  FileDescriptor(const FileDescriptor&) = delete;
  FileDescriptor& operator=(const FileDescriptor&) = delete;
  ~FileDescriptor();

  [[nodiscard]] int get() const { return descriptor_; }
  explicit operator bool() const { return descriptor_ >= 0; }

 private:
  int descriptor_ = -1;
};

}  // namespace warpgauge
