#include "run/process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <thread>
#include <utility>

#include "core/error.hpp"
#include "core/stopwatch.hpp"

namespace warpgauge {
namespace {

constexpr int kCannotStart = 127;

/// A copy above the descriptors that the child is given, so that placing one cannot close another.
FileDescriptor out_of_the_way(int descriptor) {
  const FileDescriptor original(descriptor);
  return FileDescriptor(fcntl(descriptor, F_DUPFD_CLOEXEC, kWorkerDescriptor + 1));
}

/// Between fork and exec, only async-signal-safe calls are allowed.
[[noreturn]] void become(char* const* argv, pid_t parent, int input, int output, int socket) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() == parent && dup2(input, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 &&
      dup2(output, STDERR_FILENO) >= 0 && dup2(socket, kWorkerDescriptor) >= 0) {
    execv(argv[0], argv);
  }
  _exit(kCannotStart);
}

bool has_ended(pid_t pid) {
  siginfo_t info{};
  return waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

bool ends_within(pid_t pid, double patience_s) {
  const Stopwatch stopwatch;
  while (!has_ended(pid)) {
    if (stopwatch.elapsed_ms() >= patience_s * 1e3) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

}  // namespace

Process::Process(const std::vector<std::string>& command, const std::filesystem::path& log,
                 double teardown_s)
    : teardown_s_(teardown_s) {
  const FileDescriptor input = out_of_the_way(open("/dev/null", O_RDONLY | O_CLOEXEC));
  const int opened = open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (opened < 0) throw Error(ErrorKind::failed, system_failure("write", log));
  const FileDescriptor output = out_of_the_way(opened);
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw Error(ErrorKind::failed, system_failure("start", command.front()));
  }
  channel_ = Channel(out_of_the_way(ends[0]));
  const FileDescriptor childs_end = out_of_the_way(ends[1]);

  std::vector<char*> argv;
  argv.reserve(command.size() + 1);
  for (const std::string& word : command) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) throw Error(ErrorKind::failed, system_failure("start", command.front()));
  if (child == 0) become(argv.data(), parent, input.get(), output.get(), childs_end.get());
  setpgid(child, child);  // Whichever side runs first, the group exists before stop() needs it.
  pid_ = child;
}

std::string Process::stop(double patience_s) {
  if (pid_ == 0) return "was stopped";
  const pid_t pid = std::exchange(pid_, 0);
  channel_ = {};
  ends_within(pid, patience_s);
  kill(-pid, SIGKILL);
  int status = 0;
  if (!ends_within(pid, teardown_s_) || waitpid(pid, &status, 0) != pid)
    return "could not be stopped";
  if (WIFEXITED(status)) return "exited with code " + std::to_string(WEXITSTATUS(status));
  return "was killed by signal " + std::to_string(WTERMSIG(status)) + " (" +
         strsignal(WTERMSIG(status)) + ")";
}

}  // namespace warpgauge
