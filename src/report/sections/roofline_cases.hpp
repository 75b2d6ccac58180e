#pragma once

// Which cases a roofline draws, so that it has room to name each.

#include <string>
#include <vector>

#include "results/grouping.hpp"

namespace warpgauge::report {

struct NamedCase {
  const Case* drawn = nullptr;
  const Result* lead = nullptr;  ///< The row that bears the name: our fastest, or else any fastest.
  std::string name;              ///< No more than tells it from the others: "mmvq q4_0".
};

struct RooflineCases {
  std::vector<NamedCase> cases;
  std::string left_out;  ///< A sentence, unless they are all.
};

/// Whether it has a rate of operations that a logarithmic axis can show.
bool has_operations(const Result& row);

/// All, if they are few. Otherwise the fastest of each variant of a kernel, or of each kernel.
RooflineCases roofline_cases(const RunRows& run);

}  // namespace warpgauge::report
