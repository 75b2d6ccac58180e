#pragma once

// Charts as pictures that stand alone, for Markdown and for paper. They have no style sheet, which
// not every viewer applies, and a white ground, which keeps them legible on a dark page.

#include <string>

#include "report/document/document.hpp"

namespace warpgauge::report {

std::string draw_svg(const Chart& chart);
std::string draw_svg(const Roofline& roofline);

}  // namespace warpgauge::report
