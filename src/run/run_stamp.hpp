#pragma once

#include <string>

#include "core/rank.hpp"
#include "core/result.hpp"

namespace warpgauge {

/// `run` with a new id, the time, the version, this host and the device.
RunInfo stamped(RunInfo run, const DeviceInfo& device);

/// The row of type "rank" in a results file.
std::string rank_row(const RunInfo& run, const Rank& rank);

}  // namespace warpgauge
