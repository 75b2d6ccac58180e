// Replacing a file without harm to what it held or to who may read it.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <random>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/format.hpp"
#include "core/held_signals.hpp"

namespace warpgauge {
namespace {

namespace fs = std::filesystem;

/// Where a chain of links ends. One under /proc, to which /dev/stdout leads, stands for an open
/// descriptor and is not followed.
fs::path behind_links(fs::path path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  for (int links = 0; links < kMostLinks && fs::is_symlink(path, error); ++links) {
    const fs::path folder = fs::canonical(fs::absolute(path, error).parent_path(), error);
    if (error || folder.string().starts_with("/proc/")) break;
    path = folder / fs::read_symlink(path, error);
  }
  return path;
}

/// To a device or a pipe, which renaming would replace. Behind /dev/stdout there may be a file that
/// the shell opened with >>.
void write_in_place(const fs::path& path, std::string_view text) {
  const FileDescriptor file(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  if (!file) throw usage_error(system_failure("write", path));
  if (!write_all(file.get(), text)) throw Error(ErrorKind::failed, system_failure("write", path));
}

/// Only root may give a file away. If the group cannot be kept either, its rights are not passed
/// on to another group.
void copy_access(const struct stat& old, int descriptor) {
  const bool has_group = fchown(descriptor, old.st_uid, old.st_gid) == 0 ||
                         fchown(descriptor, static_cast<uid_t>(-1), old.st_gid) == 0;
  const mode_t of_others = old.st_mode & S_IRWXO;
  const mode_t of_group = has_group ? old.st_mode & S_IRWXG : of_others << 3U;
  fchmod(descriptor, (old.st_mode & S_IRWXU) | of_group | of_others);
}

}  // namespace

void write_text_file(const fs::path& path, std::string_view text) {
  const fs::path target = behind_links(path);
  struct stat old{};
  const bool exists = lstat(target.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) return write_in_place(path, text);
  // Renaming needs no right to the file itself.
  if (exists && access(target.c_str(), W_OK) != 0) throw usage_error(system_failure("write", path));

  const HeldSignals held;
  const fs::path draft =
      target.parent_path() / fmt::format(".warpgauge-{:08x}.tmp", std::random_device()());
  const FileDescriptor file(
      open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? 0600 : 0666));
  if (!file) throw usage_error(system_failure("write", path));
  if (exists) copy_access(old, file.get());
  if (write_all(file.get(), text) && rename(draft.c_str(), target.c_str()) == 0) return;
  const std::string message = system_failure("write", path);
  unlink(draft.c_str());
  throw Error(ErrorKind::failed, message);
}

}  // namespace warpgauge
