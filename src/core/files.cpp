#include "core/files.hpp"

#include <iconv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <mutex>
#include <set>
#include <system_error>
#include <utility>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/text.hpp"

namespace warpgauge {
namespace {

namespace fs = std::filesystem;

constexpr size_t kBlockBytes = size_t{1} << 16U;

std::string name_of(const fs::path& path) { return printable(path.string()); }

/// Regular files, each known by its device and inode, which all links to it share.
class FileSet {
 public:
  void insert(const fs::path& path) {
    const std::scoped_lock lock(mutex_);
    if (const auto identity = identity_of(path)) files_.insert(*identity);
  }

  bool contains(const fs::path& path) {
    const std::scoped_lock lock(mutex_);
    const auto identity = identity_of(path);
    return identity && files_.contains(*identity);
  }

 private:
  using Identity = std::pair<dev_t, ino_t>;

  static std::optional<Identity> identity_of(const fs::path& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
    return Identity{status.st_dev, status.st_ino};
  }

  std::mutex mutex_;
  std::set<Identity> files_;
};

FileSet& inputs() {
  static FileSet files;
  return files;
}

std::unique_ptr<std::istream> open_for_reading(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored))
    throw usage_error(name_of(path) + " is a folder, not a file");
  auto file = std::make_unique<std::ifstream>(path, std::ios::binary);
  if (!*file) throw usage_error(system_failure("read", path));
  inputs().insert(path);
  return file;
}

std::string read_all(std::istream& stream, const fs::path& path, size_t limit_bytes) {
  std::string bytes;
  std::array<char, kBlockBytes> block{};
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

/// Reads UTF-16 that has a byte order mark as UTF-8, a block at a time.
// NOLINTNEXTLINE(misc-multiple-inheritance): the check flags any class derived from a stream.
class Utf16Stream final : private std::streambuf, public std::istream {
 public:
  Utf16Stream(std::unique_ptr<std::istream> source, fs::path path)
      : std::istream(this), source_(std::move(source)), path_(std::move(path)) {
    exceptions(badbit);  // Or read() would swallow the errors of underflow().
  }
  Utf16Stream(const Utf16Stream&) = delete;
  Utf16Stream(Utf16Stream&&) = delete;
  Utf16Stream& operator=(const Utf16Stream&) = delete;
  Utf16Stream& operator=(Utf16Stream&&) = delete;
  ~Utf16Stream() override { iconv_close(converter_); }

 private:
  int underflow() override {
    char* to = text_.data();
    while (to == text_.data()) {
      source_->read(bytes_.data() + kept_, static_cast<std::streamsize>(kBlockBytes - kept_));
      if (source_->bad()) throw usage_error(system_failure("read", path_));
      kept_ += source_->gcount();
      if (kept_ == 0) return std::char_traits<char>::eof();
      char* from = bytes_.data();
      size_t room = text_.size();
      const bool stopped = iconv(converter_, &from, &kept_, &to, &room) == static_cast<size_t>(-1);
      if (stopped && (errno != EINVAL || source_->eof()))
        throw usage_error(name_of(path_) + " is not valid UTF-16; save it as UTF-8");
      std::memmove(bytes_.data(), from, kept_);
    }
    setg(text_.data(), text_.data(), to);
    return std::char_traits<char>::to_int_type(text_.front());
  }

  std::unique_ptr<std::istream> source_;
  fs::path path_;
  iconv_t converter_ = iconv_open("UTF-8", "UTF-16");
  std::string bytes_ = std::string(kBlockBytes, '\0');
  size_t kept_ = 0;  ///< The bytes of a character that the last block ended within.
  std::string text_ = std::string(2 * kBlockBytes, '\0');
};

bool has_utf16_mark(std::istream& stream) {
  const int first = stream.peek();
  if (first != 0xff && first != 0xfe) return false;
  const bool has_mark = stream.rdbuf()->snextc() == (first == 0xff ? 0xfe : 0xff);
  stream.unget();
  return has_mark;
}

std::unique_ptr<std::istream> open_as_utf8(const fs::path& path) {
  auto file = open_for_reading(path);
  if (!has_utf16_mark(*file)) return file;
  return std::make_unique<Utf16Stream>(std::move(file), path);
}

}  // namespace

std::string read_binary_file(const fs::path& path, size_t limit_bytes) {
  return read_all(*open_for_reading(path), path, limit_bytes);
}

std::string read_text_file(const fs::path& path, size_t limit_bytes) {
  std::string text = read_all(*open_as_utf8(path), path, limit_bytes);
  if (text.starts_with(kUtf8Mark)) text.erase(0, kUtf8Mark.size());
  return text;
}

bool was_read(const fs::path& path) { return inputs().contains(path); }

LineReader::LineReader(const fs::path& path) : path_(path), stream_(open_as_utf8(path)) {}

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
