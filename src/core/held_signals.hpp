#pragma once

#include <csignal>

namespace warpgauge {

/// While it lives, the signals that ask this thread to stop (Ctrl-C, SIGTERM, a hang-up) wait. They
/// take effect when it ends, so whatever was declared after it has been cleaned up by then.
class HeldSignals {
 public:
  HeldSignals();
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals();

  [[nodiscard]] bool is_one_waiting() const;

 private:
  sigset_t held_{};
  sigset_t before_{};
};

}  // namespace warpgauge
