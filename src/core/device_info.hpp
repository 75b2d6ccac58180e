#pragma once

#include <cstdint>
#include <string>

namespace warpgauge {

/// What a GPU says about itself. A figure that it does not give is 0.
struct DeviceInfo {
  int index = 0;  ///< As CUDA counts, after CUDA_VISIBLE_DEVICES.
  std::string name;
  std::string uuid;  ///< "GPU-...".
  std::string arch;  ///< "sm_90".
  int sms = 0;
  int64_t memory_bytes = 0;
  int64_t l2_bytes = 0;
  double max_clock_mhz = 0;
  double memory_clock_mhz = 0;
  int memory_bus_bits = 0;
};

}  // namespace warpgauge
