#pragma once

#include <vector>

#include "core/checkup.hpp"
#include "verdict/health/thresholds.hpp"
#include "verdict/health/yardstick.hpp"

namespace warpgauge::health {

/// A finding for each part of the card. A part without its reading is untested.
std::vector<Finding> judge(const Checkup& checkup, const Yardstick& yardstick,
                           const Thresholds& thresholds);

/// In the order of time.
std::vector<const Result*> soak_rows(const Checkup& checkup);

}  // namespace warpgauge::health
