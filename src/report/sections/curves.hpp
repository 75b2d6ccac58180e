#pragma once

#include <vector>

#include "report/document/document.hpp"
#include "report/sections/probe_rows.hpp"
#include "report/sections/sides.hpp"

namespace warpgauge::report {

/// A chart for each of a probe's curves, and more for one that has over kMostSeries series.
std::vector<Chart> charts_of(const ProbeRows& probe);

/// The same curves on two sides. With `by_rank`, the points of each stand in rising order.
Plots overlays_of(const ProbeRows& probe, const Sides& sides, bool by_rank);

}  // namespace warpgauge::report
