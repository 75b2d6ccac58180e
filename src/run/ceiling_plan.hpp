#pragma once

#include <vector>

#include "run/plan.hpp"

namespace warpgauge {

/// The ceilings that these cases are scored against, sized for a card with this much memory.
std::vector<Case> plan_ceilings(const std::vector<Case>& cases, int64_t memory_bytes);
std::vector<Case> plan_ceilings_for(const std::vector<Cost>& costs, int64_t memory_bytes);

}  // namespace warpgauge
