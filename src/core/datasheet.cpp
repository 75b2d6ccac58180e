#include "core/datasheet.hpp"

#include <algorithm>

#include "core/data_files.hpp"
#include "core/json.hpp"
#include "core/text.hpp"

namespace warpgauge {
namespace {

/// Whole words, so that "H20" does not match an H200. The SM count tells a card from a part of one.
bool describes(const Json& card, const DeviceInfo& device) {
  const std::vector<std::string> words = split(to_lower(device.name), " -");
  const auto has = [&](const Json& word) {
    return std::ranges::find(words, to_lower(word.get<std::string>())) != words.end();
  };
  return card.at("sms") == device.sms && std::ranges::all_of(card.at("name_has"), has) &&
         std::ranges::none_of(card.value("name_lacks", Json::array()), has);
}

const Json& table() {
  static const Json parsed = parse_json(data_file("datasheet.json"));
  return parsed;
}

}  // namespace

Peaks derived_peaks(const DeviceInfo& device) {
  const Json& lanes_by_arch = table().at("fma_per_clock_per_sm");
  Peaks peaks;
  if (device.memory_clock_mhz > 0 && device.memory_bus_bits > 0) {
    // Two transfers a clock.
    peaks.bandwidth_gbs = 2 * device.memory_clock_mhz * device.memory_bus_bits / 8 / 1e3;
  }
  if (device.max_clock_mhz > 0 && lanes_by_arch.contains(device.arch)) {
    for (const auto& [unit, lanes] : lanes_by_arch.at(device.arch).items()) {
      peaks.gflops[unit] = 2 * lanes.get<double>() * device.sms * device.max_clock_mhz / 1e3;
    }
  }
  return peaks;
}

Peaks datasheet_peaks(const DeviceInfo& device) {
  for (const Json& card : table().at("cards")) {
    if (!describes(card, device)) continue;
    Peaks peaks{.model = card.at("model"), .bandwidth_gbs = card.at("bandwidth_gbs").get<double>()};
    for (const auto& [unit, tflops] : card.at("tflops").items()) {
      peaks.gflops[unit] = tflops.get<double>() * 1e3;
    }
    return peaks;
  }
  return derived_peaks(device);
}

}  // namespace warpgauge
