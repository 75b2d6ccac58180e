#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/device_info.hpp"

namespace warpgauge {

/// A card's dense peaks. What is not known is absent.
struct Peaks {
  /// The row of data/datasheet.json. If empty, the peaks are derived from the device's attributes.
  std::string model;
  std::optional<double> bandwidth_gbs;
  /// By unit: fp64, fp32 and fp16 on CUDA cores; tensor_fp64, tensor_tf32, tensor_fp16,
  /// tensor_fp16_acc16 (with sums in fp16), tensor_bf16, tensor_fp8 and tensor_int8.
  std::map<std::string, double> gflops;
};

/// What the device's own clocks and widths give.
Peaks derived_peaks(const DeviceInfo& device);

/// The derived ones for a card that the table lacks.
Peaks datasheet_peaks(const DeviceInfo& device);

}  // namespace warpgauge
