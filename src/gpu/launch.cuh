#pragma once

#include <cuda_runtime.h>

#include <array>
#include <cstdint>
#include <limits>

#include "core/error.hpp"
#include "gpu/check.hpp"
#include "gpu/current_gpu.hpp"

namespace warpgauge {

constexpr int kWarpSize = 32;
constexpr int kPortableCluster = 8;

struct Grid {
  int64_t blocks = 1;
  dim3 threads;
  int cluster = 1;  ///< Consecutive blocks that share a cluster.
  int shared_bytes = 0;
};

/// Launches a kernel that calls wait_for_earlier_kernels() before it touches memory.
/// An empty grid launches nothing.
template <class... Params, class... Args>
void launch(void (*kernel)(Params...), const Grid& grid, const LaunchContext& context,
            const Args&... args) {
  if (grid.blocks == 0) return;
  if (grid.blocks > std::numeric_limits<int32_t>::max()) {
    throw unsupported_error("the case needs more than 2^31 blocks");
  }
  constexpr int kDefaultSharedBytes = 48 << 10;
  if (grid.shared_bytes > kDefaultSharedBytes) {
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               grid.shared_bytes),
          "asking for more shared memory");
  }
  if (grid.cluster > kPortableCluster) {
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1),
          "asking for a large cluster");
  }
  std::array<cudaLaunchAttribute, 2> attributes{};
  unsigned count = 0;
  if (context.pdl && current_gpu().has_hopper_features) {
    attributes[count].id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attributes[count++].val.programmaticStreamSerializationAllowed = 1;
  }
  if (grid.cluster > 1) {
    attributes[count].id = cudaLaunchAttributeClusterDimension;
    attributes[count++].val.clusterDim = {static_cast<unsigned>(grid.cluster), 1, 1};
  }
  const cudaLaunchConfig_t config{.gridDim = dim3(grid.blocks),
                                  .blockDim = grid.threads,
                                  .dynamicSmemBytes = static_cast<size_t>(grid.shared_bytes),
                                  .stream = context.stream,
                                  .attrs = attributes.data(),
                                  .numAttrs = count};
  check(cudaLaunchKernelEx(&config, kernel, args...), "launching a kernel");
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
