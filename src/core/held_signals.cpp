#include "core/held_signals.hpp"

#include <initializer_list>

namespace warpgauge {

HeldSignals::HeldSignals() {
  sigemptyset(&held_);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
    // One that is ignored, as under nohup, would be kept waiting too if it were blocked.
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&held_, number);
  }
  pthread_sigmask(SIG_BLOCK, &held_, &before_);
}

HeldSignals::~HeldSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

bool HeldSignals::is_one_waiting() const {
  sigset_t waiting{};
  sigpending(&waiting);
  sigandset(&waiting, &waiting, &held_);
  return sigisemptyset(&waiting) == 0;
}

}  // namespace warpgauge
