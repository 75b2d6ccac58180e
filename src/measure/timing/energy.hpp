#pragma once

#include <optional>

#include "measure/timing/timer.hpp"

namespace warpgauge {

/// The whole card's energy for one call, from NVML's counter over a second or more of calls.
std::optional<double> measure_energy_j(Rig& rig, Timer& timer, double call_time_us);

}  // namespace warpgauge
