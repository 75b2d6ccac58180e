#pragma once

// The rows that a health check takes, and a verdict reads.

#include <string>
#include <string_view>

namespace warpgauge::health {

constexpr const char* kPattern = "health/pattern";
constexpr const char* kTensor = "health/tensor";
constexpr const char* kState = "health/state";
constexpr const char* kCopies = "transfer/host_copy";

constexpr const char* kTestedBytes = "tested_bytes";

constexpr const char* kTestedSms = "tested_sms";
constexpr const char* kSlowestSm = "slowest_sm";
constexpr const char* kSlowestRate = "slowest_sm_percent";  ///< Of the median SM's rate.
constexpr const char* kTemperature = "temperature_c";
constexpr const char* kElapsed = "elapsed_s";  ///< Since a soak began. Only its rows have it.

/// The metric that says for how much of the load a reason held the clock down.
inline std::string throttled_by(std::string_view reason) {
  return "throttled_by_" + std::string(reason) + "_percent";
}

// Each "has" is 0 if the driver says that the card lacks it, and absent if it says nothing.
constexpr const char* kHasEcc = "has_ecc";
constexpr const char* kHasRemapping = "has_remapping";
constexpr const char* kHasThrottleReasons = "has_throttle_reasons";
constexpr const char* kCorrected = "corrected_errors";  ///< Since the driver was loaded.
constexpr const char* kUncorrected = "uncorrected_errors";
constexpr const char* kRemappedRows = "remapped_rows";
constexpr const char* kRemapPending = "remap_pending";
constexpr const char* kRemapFailed = "remap_failed";
constexpr const char* kProcesses = "processes";  ///< That NVML shows on the GPU, ours included.
constexpr const char* kMemoryClock = "memory_clock_mhz";
constexpr const char* kPowerLimit = "power_limit_w";
constexpr const char* kBestGeneration = "best_pcie_generation";
constexpr const char* kBestLanes = "best_pcie_lanes";

}  // namespace warpgauge::health
