#include "probes/memory/findings.hpp"

#include <algorithm>

#include "core/numbers.hpp"
#include "core/text.hpp"

namespace warpgauge::memory {

std::vector<NamedLevel> name_levels(const Curve& curve, int64_t l2_bytes) {
  constexpr auto kPastAnyL1 = static_cast<double>(512 * kKiB);
  // A card may have more L2 than it reports, and a sweep may end soon after L2 does.
  const auto is_in_l2 = [&](const Level& level) {
    return level.last_x < (level.knee_x ? 2 : 1.2) * static_cast<double>(l2_bytes);
  };
  std::vector<NamedLevel> l1;
  std::vector<NamedLevel> l2;
  std::vector<NamedLevel> dram;
  for (const Level& level : find_levels(curve)) {
    if (level.last_x < kPastAnyL1) {
      if (l1.empty()) l1.push_back({"l1", "L1", level});
    } else if (is_in_l2(level)) {
      l2.push_back({"l2", "L2", level});
    } else if (dram.empty()) {
      dram = {{"dram", "DRAM", level}};
    }
  }
  if (l2.size() > 1)
    l2 = {{"l2_near", "L2, near part", l2.front().level}, {"l2", "L2, whole", l2.back().level}};
  l1.insert(l1.end(), l2.begin(), l2.end());
  l1.insert(l1.end(), dram.begin(), dram.end());
  return l1;
}

std::string describe_extent(const Level& level) {
  return level.knee_x ? "up to about " + format_binary_bytes(*level.knee_x)
                      : "from " + format_binary_bytes(level.first_x) + " on";
}

}  // namespace warpgauge::memory
