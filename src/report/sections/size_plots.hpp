#pragma once

#include "report/document/document.hpp"
#include "report/sections/sides.hpp"
#include "results/grouping.hpp"
#include "results/sustained.hpp"

namespace warpgauge::report {

/// Speed against size, for each variant of one kernel that was timed at two sizes or more: a line
/// for each implementation, one for the ceiling, and one for what is `sustained`. There are at most
/// twelve.
Plots size_plots(const Rows& rows, const Sides& sides = {},
                 const SustainedRates& sustained = SustainedRates({}));

}  // namespace warpgauge::report
