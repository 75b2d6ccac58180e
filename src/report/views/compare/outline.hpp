#pragma once

// What a comparison shows before its rows: the headline figures and the curves of both sides.

#include <vector>

#include "report/document/document.hpp"
#include "verdict/compare/compare.hpp"

namespace warpgauge::report {

/// It has no groups unless both sides have such a figure.
Table headlines_table(const Changes& changes);

/// A section of level 2 for each group of benchmarks that both sides have curves of.
std::vector<Section> curve_sections(const Changes& changes);

}  // namespace warpgauge::report
