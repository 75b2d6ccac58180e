#pragma once

#include "report/document/document.hpp"
#include "report/write/screen.hpp"

namespace warpgauge::report {

/// Ten lines: the legend, the points, the axis and its labels. Each series has its own character,
/// so colour only helps.
void write_plot(Screen& screen, size_t indent, const Chart& chart);

}  // namespace warpgauge::report
