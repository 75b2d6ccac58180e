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

constexpr const char* kDoing = "asking for the size of clusters";

cudaLaunchConfig_t greedy_launch(int blocks) {
  const int shared_bytes = whole_sm_bytes();
  check(cudaFuncSetAttribute(greedy_kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             shared_bytes),
        kDoing);
  check(cudaFuncSetAttribute(greedy_kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1),
        kDoing);
  return {.gridDim = dim3(blocks),
          .blockDim = 1,
          .dynamicSmemBytes = static_cast<size_t>(shared_bytes)};
}

int query() {
  const cudaLaunchConfig_t config = greedy_launch(kLargestUsed);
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

int resident_clusters(int blocks) {
  if (blocks == 1) return current_gpu().sms;
  if (blocks > largest_cluster()) return 0;
  static thread_local std::map<std::pair<int, int>, int> known;
  int& count = known[{current_device(), blocks}];
  if (count > 0) return count;
  cudaLaunchAttribute size{.id = cudaLaunchAttributeClusterDimension};
  size.val.clusterDim = {static_cast<unsigned>(blocks), 1, 1};
  cudaLaunchConfig_t config = greedy_launch(blocks);
  config.attrs = &size;
  config.numAttrs = 1;
  check(cudaOccupancyMaxActiveClusters(&count, greedy_kernel, &config), kDoing);
  return count;
}

}  // namespace warpgauge
