#include "gpu/host/occupancy.hpp"

#include <algorithm>
#include <map>
#include <vector>

#include "core/error.hpp"
#include "core/numbers.hpp"
#include "gpu/host/check.hpp"
#include "gpu/host/devices.hpp"
#include "gpu/host/grid.hpp"
#include "gpu/host/handles.hpp"

namespace warpgauge {
namespace {

struct Launches {
  cudaKernelNodeParams last{};
  int registers_per_thread = 0;
  double registers = 0;
};

unsigned volume(dim3 size) { return size.x * size.y * size.z; }

std::map<const void*, Launches> launches_by_kernel(cudaGraph_t graph) {
  size_t count = 0;
  check(cudaGraphGetNodes(graph, nullptr, &count), "reading a graph");
  std::vector<cudaGraphNode_t> nodes(count);
  if (count > 0) check(cudaGraphGetNodes(graph, nodes.data(), &count), "reading a graph");
  std::map<const void*, Launches> all;
  for (cudaGraphNode_t node : nodes) {
    cudaGraphNodeType type{};
    check(cudaGraphNodeGetType(node, &type), "reading a graph");
    if (type != cudaGraphNodeTypeKernel) continue;
    cudaKernelNodeParams launch{};
    cudaFuncAttributes code{};
    if (cudaGraphKernelNodeGetParams(node, &launch) != cudaSuccess ||
        cudaFuncGetAttributes(&code, launch.func) != cudaSuccess) {
      cudaGetLastError();  // Another binary's runtime owns it.
      continue;
    }
    Launches& launches = all[launch.func];
    launches.last = launch;
    launches.registers_per_thread = code.numRegs;
    launches.registers += 1.0 * code.numRegs * volume(launch.blockDim) * volume(launch.gridDim);
  }
  return all;
}

}  // namespace

int resident_blocks(const void* kernel, const Grid& grid) {
  const char* const doing = "asking for a kernel's occupancy";
  cudaFuncAttributes code{};
  check(cudaFuncGetAttributes(&code, kernel), doing);
  if (grid.shared_bytes > code.maxDynamicSharedSizeBytes)
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               grid.shared_bytes),
          doing);
  int blocks = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(
            &blocks, kernel, static_cast<int>(volume(grid.threads)), grid.shared_bytes),
        doing);
  return blocks;
}

std::optional<Occupancy> find_occupancy(cudaStream_t stream, const std::function<void()>& enqueue) {
  std::map<const void*, Launches> all;
  try {
    all = launches_by_kernel(capture(stream, enqueue).get());
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unsupported) throw;
  }
  if (all.empty()) return std::nullopt;
  const auto& [kernel, main] =
      *std::ranges::max_element(all, {}, [](const auto& entry) { return entry.second.registers; });
  const dim3 threads = main.last.blockDim;
  const int blocks =
      resident_blocks(kernel, {1, threads, 1, static_cast<int>(main.last.sharedMemBytes)});
  const int most_threads = device_attribute(cudaDevAttrMaxThreadsPerMultiProcessor);
  const auto warps = static_cast<double>(blocks * ceil_div(volume(threads), kWarpSize));
  return Occupancy{main.registers_per_thread, 100 * warps * kWarpSize / most_threads};
}

}  // namespace warpgauge
