#pragma once

// What the launches of all our GEMMs share on the host.

#include <cuda.h>

#include <functional>

#include "kernels/gemm/hopper/plan.hpp"
#include "measure/spec/benchmark.hpp"

namespace warpgauge::gemm::hopper {

/// Throws an unsupported error on any card but sm_90a.
void require_wgmma();

/// For boxes of `box_rows` swizzled rows of 128 bytes.
CUtensorMap map_of(const Tensor& tensor, int64_t batch, int64_t box_rows,
                   bool is_read_once = false);

using PlannedLaunch = std::function<void(const Plan&, const Call&)>;

/// The plan that should be fastest, with the next few as its candidates. They are made at the first
/// launch on each card, so this needs no GPU. Throws an unsupported error if the task is too large.
Kernel planned_kernel(const Task& task, const PlannedLaunch& launch);

}  // namespace warpgauge::gemm::hopper
