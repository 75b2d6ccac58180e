#include "gpu/host/current_gpu.hpp"

#include <map>
#include <string>

#include "core/error.hpp"
#include "gpu/host/check.hpp"
#include "gpu/host/devices.hpp"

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

GpuLimits query() {
  cudaFuncAttributes code{};
  const cudaError_t status = cudaFuncGetAttributes(&code, witness_kernel);
  if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction) {
    const std::string arch = "sm_" + std::to_string(compute_capability());
    throw Error(ErrorKind::no_gpu,
                "this build has no code for " + arch + "; build it with `make ARCH=" + arch + "`");
  }
  check(status, "loading the kernels");
  return {.sms = device_attribute(cudaDevAttrMultiProcessorCount),
          .l2_bytes = device_attribute(cudaDevAttrL2CacheSize),
          .has_hopper_features = code.ptxVersion >= 90,
          .capability = code.ptxVersion,
          .has_wgmma = code.maxThreadsPerBlock >= kMarkOf90a,
          .shared_bytes = whole_sm_bytes()};
}

}  // namespace

const GpuLimits& current_gpu() {
  static thread_local std::map<int, GpuLimits> known;
  const int device = current_device();
  auto found = known.find(device);
  if (found == known.end()) found = known.emplace(device, query()).first;
  return found->second;
}

}  // namespace warpgauge
