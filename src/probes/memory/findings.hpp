#pragma once

// The levels of a curve over sizes, by their names.

#include <cstdint>
#include <string>
#include <vector>

#include "core/curve.hpp"

namespace warpgauge::memory {

/// A miss in the first TLB adds only a few percent to a hit in L2.
constexpr double kTlbFlatness = 1.015;

struct NamedLevel {
  std::string name;   ///< "l2_near".
  std::string title;  ///< "L2, near part".
  Level level;
};

/// The size of L2 that the device gives only tells its levels from L1 and DRAM. It enters no
/// figure.
std::vector<NamedLevel> name_levels(const Curve& curve, int64_t l2_bytes);

/// "up to about 220 KiB", or "from 64 MiB on" for the last level.
std::string describe_extent(const Level& level);

}  // namespace warpgauge::memory
