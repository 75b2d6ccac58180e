#pragma once

#include <functional>
#include <vector>

#include "run/supervisor.hpp"

namespace warpgauge {

/// How many workers should share this many compilations, given the cores and the memory here.
/// It is 0 if starting them would cost more than they save.
int compile_worker_count(size_t compilations, int64_t gpu_memory_bytes);

/// Has `count` extra workers rehearse the requests, so that the compilers' caches on disk are warm
/// when timing starts. They have all ended when it returns. A rehearsal that fails is dropped: the
/// measurement meets the same failure, and reports it.
void precompile(const WorkerSetup& setup, int count, const std::vector<Request>& requests,
                const std::function<void(size_t done)>& on_progress);

}  // namespace warpgauge
