#pragma once

#include <string>
#include <vector>

namespace warpgauge {

/// The options of `step` that say which steps, as typed.
struct StepSelection {
  std::string model;
  std::vector<std::string> batches;
  std::vector<std::string> contexts;
  std::vector<std::string> prefills;
  std::string weights;
  std::string tp;
};

}  // namespace warpgauge
