#pragma once

#include <exception>

namespace warpgauge {

/// Thrown from a wait once the user or the scheduler has asked the command to stop.
struct Interrupted : std::exception {
  explicit Interrupted(int number) : signal(number) {}

  int signal;
};

/// From now on SIGINT, SIGTERM and SIGHUP end the next wait, and not the process.
void catch_interrupts();

void throw_if_interrupted();

}  // namespace warpgauge
