#include "gpu/current_gpu.hpp"

#include <map>
#include <string>

#include "core/error.hpp"
#include "gpu/check.hpp"

namespace warpgauge {
namespace {

constexpr int kMarkOf90a = 90;
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
constexpr int kMark = kMarkOf90a;
#else
constexpr int kMark = 1;
#endif

/// Never launched: its attributes tell which architecture's code the driver picks. They do not tell
/// sm_90a from sm_90, so its launch bound does.
__global__ void __launch_bounds__(kMark) witness_kernel() {}

GpuLimits query(int device) {
  const auto attribute = [&](cudaDeviceAttr which) {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, which, device), "reading a GPU's limits");
    return value;
  };
  cudaFuncAttributes code{};
  const cudaError_t status = cudaFuncGetAttributes(&code, witness_kernel);
  if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction) {
    const std::string arch = "sm_" + std::to_string(attribute(cudaDevAttrComputeCapabilityMajor)) +
                             std::to_string(attribute(cudaDevAttrComputeCapabilityMinor));
    throw Error(ErrorKind::no_gpu,
                "this build has no code for " + arch + "; build it with `make ARCH=" + arch + "`");
  }
  check(status, "loading the kernels");
  return {.sms = attribute(cudaDevAttrMultiProcessorCount),
          .l2_bytes = attribute(cudaDevAttrL2CacheSize),
          .has_hopper_features = code.ptxVersion >= 90,
          .capability = code.ptxVersion,
          .has_wgmma = code.maxThreadsPerBlock >= kMarkOf90a,
          .shared_bytes = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin)};
}

}  // namespace

const GpuLimits& current_gpu() {
  static thread_local std::map<int, GpuLimits> known;
  int device = 0;
  check(cudaGetDevice(&device), "asking for the current GPU");
  auto found = known.find(device);
  if (found == known.end()) found = known.emplace(device, query(device)).first;
  return found->second;
}

}  // namespace warpgauge
