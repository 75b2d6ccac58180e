#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/device_info.hpp"

namespace warpgauge {

struct Gpu {
  DeviceInfo info;
  std::optional<bool> busy;  ///< Unknown without NVML.
};

/// Throws a no_gpu error if there is none.
std::vector<Gpu> survey_gpus();

/// `asked` is "all", or indices and beginnings of UUIDs. If empty, it takes the first idle GPU, or
/// failing that the first.
std::vector<Gpu> choose_gpus(const std::vector<Gpu>& present, const std::string& asked);

}  // namespace warpgauge
