#pragma once

#include <functional>

#include "measure/probe_context.hpp"

namespace warpgauge {

/// Samples of the time of one `launch`, from a graph of many, so that the host does not count.
Reading read_launch_time(ProbeContext& context, const std::function<void()>& launch);

}  // namespace warpgauge
