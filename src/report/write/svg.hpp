#pragma once

// Charts as pictures that stand alone, for Markdown and for paper. They have no style sheet, which
// not every viewer applies, and a white ground, which keeps them legible on a dark page.

#include <string>

#include "report/document/document.hpp"

namespace warpgauge::report {

/// As wide as a page, or as one of its two columns.
enum class Width { page, column };

std::string draw_svg(const Chart& chart, Width width = Width::page);
std::string draw_svg(const Roofline& roofline);
std::string draw_svg(const Breakdown& breakdown);

}  // namespace warpgauge::report
