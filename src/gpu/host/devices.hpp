#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/device_info.hpp"
#include "core/params.hpp"

namespace warpgauge {

/// The variable CUDA_VISIBLE_DEVICES. An empty one hides every GPU, unlike one that is not set.
std::optional<std::string> cuda_visible_devices();

/// Every GPU that CUDA shows. It creates no context. Throws a no_gpu error if there is none.
std::vector<DeviceInfo> list_devices();

/// Why cudaGetDeviceCount found no GPU. `driver_version` is 0 without a driver.
std::string explain_no_gpu(cudaError_t status, int driver_version,
                           const std::optional<std::string>& visible_devices);

/// The versions of the driver and of the CUDA runtime.
Params cuda_versions();

/// A function of the driver, or null. The runtime finds it, so that nothing links libcuda.
void* driver_symbol(const std::string& name);

int current_device();

struct MemoryInfo {
  int64_t free_bytes = 0;
  int64_t total_bytes = 0;
};

/// These are of the current GPU.
MemoryInfo memory_info();
int device_attribute(cudaDeviceAttr which);
std::string pci_address();

/// The most shared memory that a block may ask for. With so much, no two blocks share an SM.
int whole_sm_bytes();

/// 90 for sm_90.
int compute_capability();

}  // namespace warpgauge
