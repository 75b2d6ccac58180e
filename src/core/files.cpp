#include "core/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <iconv.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <sstream>
#include <system_error>
#include <utility>

#include "core/error.hpp"
#include "core/text.hpp"

namespace warpgauge {
namespace {

namespace fs = std::filesystem;

/// UTF-16 is converted whole, so a file of lines in it has a limit of its own.
constexpr size_t kMaxUtf16LinesBytes = size_t{256} << 20U;

std::string name_of(const fs::path& path) { return printable(path.string()); }

std::unique_ptr<std::istream> open_for_reading(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored))
    throw usage_error(name_of(path) + " is a folder, not a file");
  auto file = std::make_unique<std::ifstream>(path, std::ios::binary);
  if (!*file) throw usage_error(system_failure("read", path));
  return file;
}

std::string read_all(std::istream& stream, const fs::path& path, size_t limit_bytes) {
  std::string bytes;
  std::array<char, 1U << 16U> block{};
  while (stream.read(block.data(), block.size()) || stream.gcount() > 0) {
    bytes.append(block.data(), stream.gcount());
    if (bytes.size() > limit_bytes) {
      throw usage_error(
          fmt::format("{} is over the limit of {} MiB", name_of(path), limit_bytes >> 20U));
    }
  }
  if (stream.bad()) throw usage_error(system_failure("read", path));
  return bytes;
}

std::string to_utf8(std::string bytes, const fs::path& path) {
  if (bytes.starts_with(kUtf8Mark)) return bytes.substr(kUtf8Mark.size());
  if (!bytes.starts_with("\xff\xfe") && !bytes.starts_with("\xfe\xff")) return bytes;
  std::string text(bytes.size() * 2, '\0');
  char* in = bytes.data();
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  const bool converted =
      iconv(converter, &in, &in_left, &out, &out_left) != static_cast<size_t>(-1);
  iconv_close(converter);
  if (!converted) throw usage_error(name_of(path) + " is not valid UTF-16; save it as UTF-8");
  text.resize(text.size() - out_left);
  return text;
}

}  // namespace

std::string read_binary_file(const fs::path& path, size_t limit_bytes) {
  return read_all(*open_for_reading(path), path, limit_bytes);
}

std::string read_text_file(const fs::path& path, size_t limit_bytes) {
  return to_utf8(read_binary_file(path, limit_bytes), path);
}

void write_text_file(const fs::path& path, std::string_view text) {
  // Renaming over a link or a device such as /dev/stdout would replace it, not write to it.
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(path, ignored);
  const bool in_place = fs::exists(status) && !fs::is_regular_file(status);
  const fs::path draft =
      in_place ? path : fs::path(fmt::format("{}.{}.tmp", path.string(), getpid()));
  const FileDescriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file) throw usage_error(system_failure("write", path));
  if (write_all(file.get(), text) && (in_place || rename(draft.c_str(), path.c_str()) == 0)) return;
  const std::string message = system_failure("write", path);
  if (!in_place) unlink(draft.c_str());
  throw Error(ErrorKind::failed, message);
}

LineReader::LineReader(const fs::path& path) : path_(path), stream_(open_for_reading(path)) {
  // No UTF-8 text starts with either byte of a UTF-16 byte order mark.
  if (const int first = stream_->peek(); first == 0xff || first == 0xfe) {
    stream_ = std::make_unique<std::istringstream>(
        to_utf8(read_all(*stream_, path, kMaxUtf16LinesBytes), path));
  }
}

std::optional<std::string> LineReader::next() {
  constexpr int kEnd = std::char_traits<char>::eof();
  std::streambuf& source = *stream_->rdbuf();
  if (source.sgetc() == kEnd) return std::nullopt;
  ++line_;
  std::string line;
  for (int c = source.sbumpc(); c != kEnd && c != '\n'; c = source.sbumpc()) {
    if (c == '\r') {
      if (source.sgetc() == '\n') source.sbumpc();
      break;
    }
    if (line.size() == kMaxTextBytes) {
      throw usage_error(
          fmt::format("{}: the line is over the limit of {} MiB", where(), kMaxTextBytes >> 20U));
    }
    line += static_cast<char>(c);
  }
  // Any line may have one, since files get joined with cat.
  if (line.starts_with(kUtf8Mark)) line.erase(0, kUtf8Mark.size());
  return line;
}

std::string LineReader::where() const { return fmt::format("{}:{}", name_of(path_), line_); }

std::string system_failure(std::string_view action, const fs::path& path) {
  const std::string cause = std::generic_category().message(errno);
  return fmt::format("cannot {} '{}': {}", action, name_of(path), cause);
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(written);
  }
  return true;
}

FileDescriptor::FileDescriptor(FileDescriptor&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)) {}

FileDescriptor& FileDescriptor::operator=(FileDescriptor&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

FileDescriptor::~FileDescriptor() {
  if (descriptor_ >= 0) close(descriptor_);
}

}  // namespace warpgauge
