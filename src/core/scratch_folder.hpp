#pragma once

#include <filesystem>

#include "core/held_signals.hpp"

namespace warpgauge {

/// A new folder under TMPDIR, removed with all that it holds, even after Ctrl-C: that takes effect
/// once the folder is gone.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// Whether the user has asked the command to stop.
  [[nodiscard]] bool is_abandoned() const { return held_.is_one_waiting(); }

 private:
  HeldSignals held_;
  std::filesystem::path path_;
};

}  // namespace warpgauge
