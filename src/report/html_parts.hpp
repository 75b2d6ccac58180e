#pragma once

// What the files of the HTML writer share.

#include <string>
#include <string_view>

#include "report/document.hpp"

namespace warpgauge::report {

/// Safe between tags and in a quoted attribute, of HTML and of SVG.
std::string escape_html(std::string_view raw);

/// A <figure> with the legend and the drawing. data/report/report.css gives it size and colour.
std::string draw_figure(const Chart& chart);
std::string draw_figure(const Roofline& roofline);

}  // namespace warpgauge::report
