#pragma once

// The few figures that say what a card can do.

#include <string>
#include <vector>

#include "results/grouping.hpp"

namespace warpgauge::report {

struct Headline {
  std::string label;
  const char* metric = nullptr;
  double figure = 0;
  const RunRows* run = nullptr;
  const Result* row = nullptr;
  std::string remark;  ///< "on zeros".

  /// A figure of its metric, with the unit.
  [[nodiscard]] std::string format(double value) const;
};

/// The best of each figure that these runs of one card have. What the tensor cores sustain
/// follows their ceiling.
std::vector<Headline> headlines_of(const std::vector<const RunRows*>& runs);

}  // namespace warpgauge::report
