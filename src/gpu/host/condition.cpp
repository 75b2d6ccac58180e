#include "gpu/host/condition.hpp"

#include <array>

#include "core/health_rows.hpp"
#include "gpu/host/nvml.hpp"
#include "gpu/host/nvml_call.hpp"

namespace warpgauge {
namespace {

std::string words_for(nvmlReturn_t status) {
  const auto describe =
      reinterpret_cast<decltype(&nvmlErrorString)>(nvml::symbol("nvmlErrorString"));
  return describe != nullptr ? describe(status) : "error " + std::to_string(status);
}

void add_ecc(nvmlDevice_t device, Metrics& metrics) {
  for (const auto& [name, kind] : {std::pair{health::kCorrected, NVML_MEMORY_ERROR_TYPE_CORRECTED},
                                   {health::kUncorrected, NVML_MEMORY_ERROR_TYPE_UNCORRECTED}}) {
    unsigned long long count = 0;
    const nvmlReturn_t status =
        WG_NVML(nvmlDeviceGetTotalEccErrors, device, kind, NVML_VOLATILE_ECC, &count);
    if (status == NVML_ERROR_NOT_SUPPORTED) metrics[health::kHasEcc] = 0;
    if (status != NVML_SUCCESS) return;
    metrics[name] = static_cast<double>(count);
  }
  metrics[health::kHasEcc] = 1;
}

/// Cards before Ampere retire pages, and later ones remap rows.
void add_remapping(nvmlDevice_t device, Metrics& metrics) {
  unsigned corrected = 0;
  unsigned uncorrected = 0;
  unsigned is_pending = 0;
  unsigned has_failed = 0;
  nvmlReturn_t status = WG_NVML(nvmlDeviceGetRemappedRows, device, &corrected, &uncorrected,
                                &is_pending, &has_failed);
  if (status == NVML_SUCCESS) {
    metrics.insert(
        {{health::kRemappedRows, corrected + uncorrected}, {health::kRemapFailed, has_failed}});
  } else if (status == NVML_ERROR_NOT_SUPPORTED) {
    nvmlEnableState_t retiring = NVML_FEATURE_DISABLED;
    status = WG_NVML(nvmlDeviceGetRetiredPagesPendingStatus, device, &retiring);
    is_pending = retiring;
  }
  if (status == NVML_ERROR_NOT_SUPPORTED) metrics[health::kHasRemapping] = 0;
  if (status == NVML_SUCCESS)
    metrics.insert({{health::kHasRemapping, 1}, {health::kRemapPending, is_pending}});
}

}  // namespace

std::vector<InstalledGpu> installed_gpus() {
  unsigned count = 0;
  if (WG_NVML(nvmlDeviceGetCount_v2, &count) != NVML_SUCCESS) return {};
  std::vector<InstalledGpu> gpus;
  for (unsigned index = 0; index < count; ++index) {
    nvmlDevice_t device = nullptr;
    std::array<char, NVML_DEVICE_UUID_V2_BUFFER_SIZE> text{};
    nvmlReturn_t status = WG_NVML(nvmlDeviceGetHandleByIndex_v2, index, &device);
    if (status == NVML_ERROR_NO_PERMISSION) continue;
    if (status == NVML_SUCCESS)
      status = WG_NVML(nvmlDeviceGetUUID, device, text.data(), text.size());
    InstalledGpu& gpu = gpus.emplace_back();
    if (status != NVML_SUCCESS) {
      gpu.fault = "the driver cannot reach GPU " + std::to_string(index) + ": " + words_for(status);
      gpu.is_lost = status == NVML_ERROR_GPU_IS_LOST || status == NVML_ERROR_RESET_REQUIRED ||
                    status == NVML_ERROR_INSUFFICIENT_POWER || status == NVML_ERROR_IRQ_ISSUE ||
                    status == NVML_ERROR_UNKNOWN;
      continue;
    }
    gpu.uuid = text.data();
    if (WG_NVML(nvmlDeviceGetName, device, text.data(), text.size()) == NVML_SUCCESS)
      gpu.name = text.data();
    unsigned mode = 0;
    unsigned next_mode = 0;
    gpu.is_in_mig_mode = WG_NVML(nvmlDeviceGetMigMode, device, &mode, &next_mode) == NVML_SUCCESS &&
                         mode == NVML_DEVICE_MIG_ENABLE;
  }
  return gpus;
}

Metrics read_condition(const std::string& uuid) {
  nvmlDevice_t device = nvml::device_of(uuid);
  Metrics metrics;
  add_ecc(device, metrics);
  add_remapping(device, metrics);
  unsigned long long reasons = 0;
  if (WG_NVML(nvmlDeviceGetCurrentClocksEventReasons, device, &reasons) == NVML_SUCCESS)
    metrics[health::kHasThrottleReasons] = 1;
  unsigned clock_mhz = 0;
  if (WG_NVML(nvmlDeviceGetClockInfo, device, NVML_CLOCK_MEM, &clock_mhz) == NVML_SUCCESS)
    metrics[health::kMemoryClock] = clock_mhz;
  const Sensors sensors(uuid);
  if (const auto count = sensors.processes()) metrics[health::kProcesses] = *count;
  if (const auto degrees = sensors.temperature_c()) metrics[health::kTemperature] = *degrees;
  if (const auto limit_w = sensors.power_limit_w()) metrics[health::kPowerLimit] = *limit_w;
  if (const auto link = sensors.best_link())
    metrics.insert(
        {{health::kBestGeneration, link->generation}, {health::kBestLanes, link->lanes}});
  return metrics;
}

}  // namespace warpgauge
