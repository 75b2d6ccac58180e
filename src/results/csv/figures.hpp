#pragma once

// A spreadsheet rewrites the numbers in cells, but none within JSON. So a row's figures are held
// against the samples and the exact copy that it has as JSON, and against one another.

#include <optional>
#include <string>

#include "core/result.hpp"

namespace warpgauge::report {

struct Contradiction {
  std::string metric;   ///< Whose cell cannot be right.
  std::string against;  ///< "the row's samples, by which it is 163.772".
};

/// A figure of `cells` that is neither that of `exact` nor a rounding of it.
std::optional<Contradiction> contradicts_exact(const Metrics& cells, const Metrics& exact);

/// A primary metric that is not the median of the samples, or an interval that is not among them.
std::optional<Contradiction> contradicts_samples(const Result& row);

/// A figure that does not follow from the others, such as a rate from the bytes and the time.
std::optional<Contradiction> contradicts_others(const Result& row, const DeviceInfo& device);

}  // namespace warpgauge::report
