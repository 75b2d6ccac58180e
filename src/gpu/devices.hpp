#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/device_info.hpp"
#include "core/params.hpp"

namespace warpgauge {

/// Every GPU that CUDA shows. It creates no context. Throws a no_gpu error if there is none.
std::vector<DeviceInfo> list_devices();

/// Why cudaGetDeviceCount found no GPU. `driver_version` is 0 without a driver.
std::string explain_no_gpu(cudaError_t status, int driver_version,
                           const std::optional<std::string>& visible_devices);

/// The versions of the driver and of the CUDA runtime.
Params cuda_versions();

struct MemoryInfo {
  int64_t free_bytes = 0;
  int64_t total_bytes = 0;
};

/// These are of the current GPU.
MemoryInfo memory_info();
int device_attribute(cudaDeviceAttr which);
std::string pci_address();

/// 90 for sm_90.
int compute_capability();

}  // namespace warpgauge
