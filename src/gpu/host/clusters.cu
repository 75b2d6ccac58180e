#include "gpu/host/clusters.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "gpu/host/check.hpp"
#include "gpu/host/current_gpu.hpp"
#include "gpu/host/devices.hpp"

namespace warpgauge {
namespace {

constexpr int kLargestUsed = 16;

/// Never launched. With all of an SM's shared memory, it stands for the greediest kernel.
__global__ void greedy_kernel() {}

int query() {
  constexpr const char* kDoing = "asking for the size of clusters";
  const int shared_bytes = whole_sm_bytes();
  check(cudaFuncSetAttribute(greedy_kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             shared_bytes),
        kDoing);
  check(cudaFuncSetAttribute(greedy_kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1),
        kDoing);
  const cudaLaunchConfig_t config{.gridDim = kLargestUsed,
                                  .blockDim = 1,
                                  .dynamicSmemBytes = static_cast<size_t>(shared_bytes)};
  int blocks = 1;
  check(cudaOccupancyMaxPotentialClusterSize(&blocks, greedy_kernel, &config), kDoing);
  return static_cast<int>(std::bit_floor<unsigned>(std::clamp(blocks, 1, kLargestUsed)));
}

}  // namespace

int largest_cluster() {
  if (!current_gpu().has_hopper_features) return 1;
  static thread_local std::map<int, int> known;
  const int device = current_device();
  if (!known.contains(device)) known[device] = query();
  return known[device];
}

}  // namespace warpgauge
