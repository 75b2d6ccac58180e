#pragma once

#include <cstdint>
#include <vector>

#include "report/document/document.hpp"
#include "results/steps.hpp"

namespace warpgauge::report {

/// Sections of level 2. A sweep has a line for each step, and its first and last in full. A page
/// folds the kernels of the others. `memory_bytes` is the card's, or 0.
std::vector<Section> step_pages(const std::vector<StepTable>& steps, int64_t memory_bytes);
std::vector<Section> step_screens(const std::vector<StepTable>& steps, int64_t memory_bytes);

/// For the top of a page: our tokens a second in the first step of each sweep.
std::vector<Highlight> step_highlights(const std::vector<StepTable>& steps);

}  // namespace warpgauge::report
