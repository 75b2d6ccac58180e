#include "gpu/host/grid.hpp"

#include <array>
#include <limits>
#include <mutex>

#include "core/error.hpp"
#include "gpu/host/check.hpp"

namespace warpgauge {
namespace {

constexpr int kDefaultSharedBytes = 48 << 10;

using Attributes = std::array<cudaLaunchAttribute, 2>;

/// It also lifts the kernel's default limits where the grid is past them.
cudaLaunchConfig_t configure(const void* kernel, const Grid& grid, const LaunchContext& context,
                             Attributes& attributes, const OwnRuntime& runtime) {
  if (grid.shared_bytes > kDefaultSharedBytes) {
    check(runtime.set_attribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                grid.shared_bytes),
          "asking for more shared memory");
  }
  if (grid.cluster > kPortableCluster) {
    check(runtime.set_attribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1),
          "asking for a large cluster");
  }
  unsigned count = 0;
  if (context.pdl && current_gpu().has_hopper_features) {
    attributes[count].id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attributes[count++].val.programmaticStreamSerializationAllowed = 1;
  }
  if (grid.cluster > 1) {
    attributes[count].id = cudaLaunchAttributeClusterDimension;
    attributes[count++].val.clusterDim = {static_cast<unsigned>(grid.cluster), 1, 1};
  }
  return {.gridDim = dim3(grid.blocks),
          .blockDim = grid.threads,
          .dynamicSmemBytes = static_cast<size_t>(grid.shared_bytes),
          .stream = context.stream,
          .attrs = attributes.data(),
          .numAttrs = count};
}

}  // namespace

void launch_untyped(const void* kernel, const Grid& grid, const LaunchContext& context,
                    void** arguments, const OwnRuntime& runtime) {
  if (grid.blocks == 0) return;
  if (grid.blocks > std::numeric_limits<int32_t>::max()) {
    throw unsupported_error("the case needs more than 2^31 blocks");
  }
  // A kernel has one limit, which another thread could lower between our asking and our launch.
  static std::mutex limits;
  std::unique_lock lock(limits, std::defer_lock);
  if (grid.shared_bytes > kDefaultSharedBytes) lock.lock();
  Attributes attributes{};
  const cudaLaunchConfig_t config = configure(kernel, grid, context, attributes, runtime);
  check(runtime.launch(&config, kernel, arguments), "launching a kernel");
}

}  // namespace warpgauge
