#pragma once

// The range and the ticks of a chart's axes. `name` is that of the parameter or the metric.

#include <string>
#include <string_view>
#include <vector>

#include "report/document/document.hpp"

namespace warpgauge::report {

/// From the least of `values` to the greatest, on the scale that spreads them more evenly. They
/// are whole, distinct and in rising order, and there are two or more.
Axis parameter_axis(std::string_view name, const std::vector<double>& values);

/// From zero to a round figure that is no less than `greatest`.
Axis metric_axis(std::string_view name, double greatest);

/// Drops the ticks whose labels would meet in a small chart.
void thin_ticks(Axis& axis);

/// Logarithmic, between the powers of ten that leave some room around `least` and `greatest`,
/// which are above zero.
Axis decades_axis(std::string title, double least, double greatest);

}  // namespace warpgauge::report
