#pragma once

#include <cstdint>

#include "measure/rig.hpp"

namespace warpgauge {

/// Puts on the stream one thread that counts this many cycles.
void spin(cudaStream_t stream, int64_t cycles);

/// The SM clock of a card that is otherwise idle, from the time that counted cycles take.
double measure_clock_mhz(Rig& rig);

}  // namespace warpgauge
