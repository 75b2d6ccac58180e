#pragma once

#include <vector>

#include "report/document/document.hpp"
#include "report/sections/probe_rows.hpp"

namespace warpgauge::report {

/// A chart for each of a probe's curves, and more for one that has over kMostSeries series.
std::vector<Chart> charts_of(const ProbeRows& probe);

}  // namespace warpgauge::report
