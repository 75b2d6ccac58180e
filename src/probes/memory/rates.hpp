#pragma once

// What the probes of bandwidth share.

#include <cstdint>
#include <functional>
#include <string>

#include "measure/probe_context.hpp"

namespace warpgauge::memory {

/// A power of two that stays in "l2", even where each partition keeps a copy, or that only "dram"
/// holds.
int64_t set_bytes_for(const ProbeContext& context, const std::string& level);

/// Samples of bandwidth, and its median for each clock and SM. `time_us` moves `bytes` once.
Reading read_bandwidth(ProbeContext& context, double bytes, const std::function<double()>& time_us);

/// The same for a kernel that moves `unit_bytes` for each unit that it is asked for. It is asked
/// for a millisecond's worth, so that the launch does not count, and for `fewest_units` at least.
Reading read_bandwidth(ProbeContext& context, int64_t unit_bytes, int64_t fewest_units,
                       const std::function<void(int64_t units)>& enqueue);

}  // namespace warpgauge::memory
