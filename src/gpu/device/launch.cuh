#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstdint>

#include "core/error.hpp"
#include "gpu/host/check.hpp"
#include "gpu/host/grid.hpp"

namespace warpgauge {

/// Launches a kernel that calls wait_for_earlier_kernels() before it touches memory.
/// An empty grid launches nothing.
template <class... Params, class... Args>
void launch(void (*kernel)(Params...), const Grid& grid, const LaunchContext& context,
            const Args&... args) {
  [&](Params... converted) {
    void* arguments[] = {static_cast<void*>(&converted)..., nullptr};
    launch_untyped(reinterpret_cast<const void*>(kernel), grid, context, arguments);
  }(args...);
}

/// Launches a kernel in plain stream order.
template <class... Params, class... Args>
void launch_in_order(void (*kernel)(Params...), const Grid& grid, cudaStream_t stream,
                     const Args&... args) {
  launch(kernel, grid, {.stream = stream, .pdl = false}, args...);
}

/// Enough blocks to fill the card, for a kernel that strides over `count` items.
inline Grid striding_grid(int64_t count) {
  constexpr int kThreads = 256;
  constexpr int64_t kBlocksPerSm = 32;
  return {std::min((count + kThreads - 1) / kThreads, kBlocksPerSm * current_gpu().sms), kThreads};
}

__device__ inline int64_t thread_in_grid() {
  return int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}
__device__ inline int64_t threads_in_grid() { return int64_t{gridDim.x} * blockDim.x; }

}  // namespace warpgauge
