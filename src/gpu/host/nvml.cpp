#include "gpu/host/nvml.hpp"

#include <dlfcn.h>

#include <array>
#include <chrono>
#include <thread>
#include <utility>

#include "core/marks.hpp"
#include "gpu/host/nvml_call.hpp"

namespace warpgauge {

void* nvml::symbol(const char* name) {
  static void* const library = []() -> void* {
    void* loaded = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    if (loaded == nullptr) return nullptr;
    auto* init = reinterpret_cast<decltype(&nvmlInit_v2)>(dlsym(loaded, "nvmlInit_v2"));
    return init != nullptr && init() == NVML_SUCCESS ? loaded : nullptr;
  }();
  return library != nullptr ? dlsym(library, name) : nullptr;
}

nvmlDevice_t nvml::device_of(const std::string& uuid) {
  nvmlDevice_t device = nullptr;
  const nvmlReturn_t status = WG_NVML(nvmlDeviceGetHandleByUUID, uuid.c_str(), &device);
  return status == NVML_SUCCESS ? device : nullptr;
}

namespace {

constexpr std::array<std::pair<unsigned long long, const char*>, 7> kThrottleReasons{{
    {nvmlClocksEventReasonApplicationsClocksSetting, "clock_setting"},
    {nvmlClocksEventReasonSwPowerCap, kPowerCap},
    {nvmlClocksThrottleReasonHwSlowdown, "hardware_slowdown"},
    {nvmlClocksEventReasonSyncBoost, "sync_boost"},
    {nvmlClocksEventReasonSwThermalSlowdown, "thermal"},
    {nvmlClocksThrottleReasonHwThermalSlowdown, "hardware_thermal"},
    {nvmlClocksThrottleReasonHwPowerBrakeSlowdown, "power_brake"},
}};

}  // namespace

std::optional<std::string> nvml_driver_version() {
  std::array<char, NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE> text{};
  if (WG_NVML(nvmlSystemGetDriverVersion, text.data(), text.size()) != NVML_SUCCESS) {
    return std::nullopt;
  }
  return text.data();
}

Sensors::Sensors(const std::string& uuid) : device_(nvml::device_of(uuid)) {}

std::optional<double> Sensors::sm_clock_mhz() const {
  unsigned clock_mhz = 0;
  if (WG_NVML(nvmlDeviceGetClockInfo, device_, NVML_CLOCK_SM, &clock_mhz) != NVML_SUCCESS) {
    return std::nullopt;
  }
  return clock_mhz;
}

std::vector<std::string> Sensors::throttle_reasons() const {
  unsigned long long mask = 0;
  if (WG_NVML(nvmlDeviceGetCurrentClocksEventReasons, device_, &mask) != NVML_SUCCESS) return {};
  std::vector<std::string> reasons;
  for (const auto& [bit, name] : kThrottleReasons) {
    if ((mask & bit) != 0) reasons.emplace_back(name);
  }
  return reasons;
}

std::optional<double> Sensors::energy_j() const {
  unsigned long long energy_mj = 0;
  if (WG_NVML(nvmlDeviceGetTotalEnergyConsumption, device_, &energy_mj) != NVML_SUCCESS) {
    return std::nullopt;
  }
  return static_cast<double>(energy_mj) / 1e3;
}

std::optional<double> Sensors::temperature_c() const {
  // The header calls this function deprecated, and older drivers lack the one that follows it.
  using Read = nvmlReturn_t (*)(nvmlDevice_t, nvmlTemperatureSensors_t, unsigned*);
  unsigned degrees = 0;
  const nvmlReturn_t status =
      nvml::call<Read>("nvmlDeviceGetTemperature", device_, NVML_TEMPERATURE_GPU, &degrees);
  return status == NVML_SUCCESS ? std::optional<double>(degrees) : std::nullopt;
}

std::optional<double> Sensors::power_w() const {
  // The plain reading is an average over the last second.
  nvmlFieldValue_t instant{.fieldId = NVML_FI_DEV_POWER_INSTANT};
  if (WG_NVML(nvmlDeviceGetFieldValues, device_, 1, &instant) == NVML_SUCCESS &&
      instant.nvmlReturn == NVML_SUCCESS) {
    return instant.value.uiVal / 1e3;
  }
  unsigned power_mw = 0;
  if (WG_NVML(nvmlDeviceGetPowerUsage, device_, &power_mw) != NVML_SUCCESS) return std::nullopt;
  return power_mw / 1e3;
}

std::optional<double> Sensors::power_limit_w() const {
  unsigned limit_mw = 0;
  if (WG_NVML(nvmlDeviceGetEnforcedPowerLimit, device_, &limit_mw) != NVML_SUCCESS)
    return std::nullopt;
  return limit_mw / 1e3;
}

std::optional<PcieLink> Sensors::link() const {
  PcieLink link;
  const bool is_known =
      WG_NVML(nvmlDeviceGetCurrPcieLinkGeneration, device_, &link.generation) == NVML_SUCCESS &&
      WG_NVML(nvmlDeviceGetCurrPcieLinkWidth, device_, &link.lanes) == NVML_SUCCESS;
  return is_known ? std::optional(link) : std::nullopt;
}

std::optional<PcieLink> Sensors::best_link() const {
  PcieLink link;
  const bool is_known =
      WG_NVML(nvmlDeviceGetMaxPcieLinkGeneration, device_, &link.generation) == NVML_SUCCESS &&
      WG_NVML(nvmlDeviceGetMaxPcieLinkWidth, device_, &link.lanes) == NVML_SUCCESS;
  return is_known ? std::optional(link) : std::nullopt;
}

std::optional<unsigned> Sensors::processes() const {
  std::array<nvmlProcessInfo_t, 64> list{};
  auto count = static_cast<unsigned>(list.size());
  const nvmlReturn_t status =
      WG_NVML(nvmlDeviceGetComputeRunningProcesses_v3, device_, &count, list.data());
  if (status != NVML_SUCCESS && status != NVML_ERROR_INSUFFICIENT_SIZE) return std::nullopt;
  return count;
}

std::optional<bool> Sensors::busy() const {
  const std::optional<unsigned> listed = processes();
  if (listed.value_or(0) > 0) return true;

  // A container hides other processes but not their load. The load is an average over up to a
  // second, so one that has just ended is given that long to fade.
  constexpr unsigned kIdlePercent = 10;
  constexpr int kTries = 12;
  for (int attempt = 0; attempt < kTries; ++attempt) {
    nvmlUtilization_t load{};
    if (WG_NVML(nvmlDeviceGetUtilizationRates, device_, &load) != NVML_SUCCESS) {
      return listed ? std::optional(false) : std::nullopt;
    }
    if (load.gpu <= kIdlePercent) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  return true;
}

}  // namespace warpgauge
