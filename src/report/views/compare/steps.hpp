#pragma once

#include <string>
#include <vector>

#include "report/document/document.hpp"
#include "verdict/compare/compare.hpp"

namespace warpgauge::report {

/// A section for each sweep of a model's steps that both sides have: the totals, and on a page
/// the charts and the kernels too. Of a step that a side repeats, the last counts.
std::vector<Section> compared_steps(const Changes& changes, bool is_page);

}  // namespace warpgauge::report
