#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

#include "run/channel.hpp"

namespace warpgauge {

/// A child with a channel to it. It has a process group of its own, so that Ctrl-C reaches only
/// this process, and the kernel kills it if this process dies.
class Process {
 public:
  /// `command[0]` is a path. The child's output is appended to `log`. One that is stuck in a broken
  /// driver never ends, and is waited for no longer than `teardown_s`.
  Process(const std::vector<std::string>& command, const std::filesystem::path& log,
          double teardown_s = 60);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() { stop(0); }

  [[nodiscard]] Channel& channel() { return channel_; }

  /// Closes the channel, gives the child this long to end, and kills its group. Returns how it
  /// ended: "exited with code 1", "was killed by signal 9 (Killed)".
  std::string stop(double patience_s);

 private:
  double teardown_s_;
  pid_t pid_ = 0;
  Channel channel_;
};

}  // namespace warpgauge
