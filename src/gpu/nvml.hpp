#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

struct nvmlDevice_st;

namespace warpgauge {

std::optional<std::string> nvml_driver_version();

/// Read-only sensors of one GPU. A reading is absent if NVML is, or if the card does not give it.
class Sensors {
 public:
  explicit Sensors(const std::string& uuid);

  [[nodiscard]] std::optional<double> sm_clock_mhz() const;

  /// What holds the clock down now, such as "power_cap". Being idle does not count.
  [[nodiscard]] std::vector<std::string> throttle_reasons() const;

  /// Since the driver was loaded. It moves in steps, about ten a second.
  [[nodiscard]] std::optional<double> energy_j() const;

  /// Whether another process is using the GPU. Ask before this one has a context.
  [[nodiscard]] std::optional<bool> busy() const;

 private:
  nvmlDevice_st* device_ = nullptr;
};

}  // namespace warpgauge
