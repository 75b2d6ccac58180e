#include "gpu/current_gpu.hpp"

#include <map>
#include <string>

#include "core/error.hpp"
#include "gpu/check.hpp"

namespace warpgauge {
namespace {

/// Never launched: its attributes tell which architecture's code the driver picks.
__global__ void witness_kernel() {}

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
          .has_hopper_features = code.ptxVersion >= 90};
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
