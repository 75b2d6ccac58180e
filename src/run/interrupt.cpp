#include "run/interrupt.hpp"

#include <csignal>
#include <initializer_list>

namespace warpgauge {
namespace {

volatile std::sig_atomic_t caught_signal = 0;

void remember(int number) { caught_signal = number; }

}  // namespace

void catch_interrupts() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    // Under nohup, a hang-up stays ignored.
    if (std::signal(number, remember) == SIG_IGN && number == SIGHUP) std::signal(number, SIG_IGN);
  }
}

void throw_if_interrupted() {
  if (caught_signal != 0) throw Interrupted(caught_signal);
}

}  // namespace warpgauge
