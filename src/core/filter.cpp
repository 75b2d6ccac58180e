#include "core/filter.hpp"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/text.hpp"

namespace warpgauge {
namespace {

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

}  // namespace

// Files in memory need no folder to be writable, and cannot fill up as a pipe does.
std::string run_filter(const std::vector<std::string>& command, std::string_view input) {
  const auto failure = [&] {
    return Error(ErrorKind::failed, system_failure("start", command.front()));
  };
  std::array<FileDescriptor, 3> streams;
  for (FileDescriptor& stream : streams) {
    stream = FileDescriptor(memfd_create("warpgauge", MFD_CLOEXEC));
    if (!stream) throw failure();
  }
  if (!write_all(streams[0].get(), input)) throw failure();
  lseek(streams[0].get(), 0, SEEK_SET);

  std::vector<char*> argv;
  argv.reserve(command.size() + 1);
  for (const std::string& word : command) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int i = 0; i < std::ssize(streams); ++i)
    posix_spawn_file_actions_adddup2(&actions, streams.at(i).get(), i);
  pid_t child = 0;
  const int error = posix_spawn(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  errno = error;
  if (error != 0) throw failure();

  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (WIFEXITED(status) && WEXITSTATUS(status) == 0) return content_of(streams[1]);
  const std::string message = split(trim(content_of(streams[2])), "\n").front();
  throw Error(ErrorKind::failed,
              printable(command.front() + " failed" + (message.empty() ? "" : ": " + message)));
}

}  // namespace warpgauge
