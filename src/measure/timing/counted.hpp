#pragma once

#include "core/result.hpp"
#include "measure/timing/timer.hpp"

namespace warpgauge {

/// Runs the calls of one sample under the hardware counters, and gives the row their achieved
/// occupancy and the DRAM traffic of one call, or else a note that says why it cannot.
void add_counters(Rig& rig, Timer& timer, Timing timing, Result& row);

}  // namespace warpgauge
