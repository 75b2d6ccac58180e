#include "core/filter.hpp"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <thread>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/scratch_folder.hpp"
#include "core/text.hpp"

namespace warpgauge {
namespace {

using Words = std::vector<std::string>;

std::string content_of(const FileDescriptor& file) {
  std::string text(lseek(file.get(), 0, SEEK_END), '\0');
  for (size_t done = 0; done < text.size();) {
    const ssize_t count =
        pread(file.get(), &text[done], text.size() - done, static_cast<off_t>(done));
    if (count <= 0) return text.substr(0, done);
    done += count;
  }
  return text;
}

std::vector<char*> pointers_to(const Words& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

/// With TMPDIR as the current folder. Chromium puts a socket there, whose path must be short.
Words scratch_environment() {
  Words variables{"TMPDIR=."};
  for (char* const* variable = environ; *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with("TMPDIR=")) variables.emplace_back(*variable);
  }
  return variables;
}

/// A program whose standard streams are files in memory. Those need no folder to be writable, and
/// cannot fill up as a pipe does.
class Child {
 public:
  /// In a `folder`, it leads a process group of its own.
  Child(const Words& command, std::string_view input, const ScratchFolder* folder)
      : program_(command.front()) {
    for (FileDescriptor& stream : streams_) {
      stream = FileDescriptor(memfd_create("warpgauge", MFD_CLOEXEC));
      if (!stream) fail_to_start();
    }
    if (!write_all(streams_[0].get(), input)) fail_to_start();
    lseek(streams_[0].get(), 0, SEEK_SET);
    errno = spawn(command, folder);
    if (errno != 0) fail_to_start();
  }

  /// It stays a zombie, so its id cannot go to another process.
  [[nodiscard]] bool has_ended() const {
    siginfo_t info{};
    return waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
  }

  void kill_group() const { kill(-pid_, SIGKILL); }

  /// Waits for its end.
  [[nodiscard]] std::string output() const {
    int status = 0;
    while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
    }
    if (WIFEXITED(status) && WEXITSTATUS(status) == 0) return content_of(streams_[1]);
    const std::string message = split(trim(content_of(streams_[2])), "\n").front();
    throw Error(ErrorKind::failed,
                printable(program_ + " failed" + (message.empty() ? "" : ": " + message)));
  }

 private:
  [[noreturn]] void fail_to_start() const {
    throw Error(ErrorKind::failed, system_failure("start", program_));
  }

  int spawn(const Words& command, const ScratchFolder* folder) {
    const std::string program = std::filesystem::absolute(program_);
    const Words variables = folder == nullptr ? Words() : scratch_environment();
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < std::ssize(streams_); ++i)
      posix_spawn_file_actions_adddup2(&actions, streams_.at(i).get(), i);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    if (folder != nullptr) {
      posix_spawn_file_actions_addchdir_np(&actions, folder->path().c_str());
      // The defaults of both: a new group, and no signal blocked.
      posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    }
    const int error =
        posix_spawn(&pid_, program.c_str(), &actions, &attributes, pointers_to(command).data(),
                    folder == nullptr ? environ : pointers_to(variables).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
  }

  std::string program_;
  std::array<FileDescriptor, 3> streams_;
  pid_t pid_ = 0;
};

}  // namespace

std::string run_filter(const Words& command, std::string_view input) {
  return Child(command, input, nullptr).output();
}

std::string run_in(const ScratchFolder& folder, const Words& command) {
  const Child child(command, "", &folder);
  while (!child.has_ended() && !folder.is_abandoned())
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  child.kill_group();
  return child.output();
}

}  // namespace warpgauge
