#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "models/config.hpp"
#include "models/draft.hpp"

namespace warpgauge {

struct Outcome {
  int64_t value = 0;  ///< 0 if no formula applies.
  std::string formula;
};

/// The first of `formulas` whose operands are all known, such as "2 x hidden / heads".
///
/// An operand is a whole number, a dimension that the draft has, or else a key of the config. The
/// operators `x`, `/`, `+` and `rounded_up_to` apply from left to right, and each drops any
/// fraction. A formula that ends in `if KEY` applies only where that key is true or positive.
Outcome evaluate(const std::vector<std::string>& formulas, const Config& config,
                 const Draft& draft);

}  // namespace warpgauge
