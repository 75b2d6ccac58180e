#pragma once

// What a comparison shows before its rows: the headline figures and the curves of both sides.

#include <string>
#include <vector>

#include "report/document/document.hpp"
#include "verdict/compare/compare.hpp"

namespace warpgauge::report {

/// By their cards if those differ, or else as the user named them.
std::vector<std::string> side_names(const Changes& changes);

/// It has no groups unless both sides have such a figure.
Table headlines_table(const Changes& changes);

/// A section of level 2 for each group of benchmarks that both sides have curves of.
std::vector<Section> curve_sections(const Changes& changes);

}  // namespace warpgauge::report
