#pragma once

#include <string>
#include <vector>

#include "report/document/document.hpp"
#include "results/steps.hpp"

namespace warpgauge::report {

/// Where the step's time goes, the longest kernel first. It has no bars without a total.
Breakdown breakdown_of(const StepTable& step);

/// Tokens a second against batch, at the shortest and the longest context, and the reverse. `sides`
/// are one sweep, or those of A and B with their `names`.
Plots step_plots(const std::vector<StepTables>& sides,
                 const std::vector<std::string>& names = {""});

}  // namespace warpgauge::report
