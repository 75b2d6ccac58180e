#pragma once

// What the writers of HTML share, for the screen and for paper.

#include <string>
#include <string_view>
#include <vector>

#include "report/document/document.hpp"
#include "report/write/svg.hpp"

namespace warpgauge::report {

/// Safe between tags and in a quoted attribute, of HTML and of SVG.
std::string escape_html(std::string_view raw);

/// The attribute, with a space before it, or nothing. Both style sheets have these classes.
std::string classes(Tone tone, ColumnKind kind = ColumnKind::text, std::string_view other = {});

std::string heading_content(const std::string& title, const std::string& subtitle);
std::string cell_content(const Cell& cell);

/// A row that failed, or whose notes cast doubt on it, is tinted from end to end.
std::string_view row_tag(const Table& table, const Row& row);

void write_footnotes(std::string& html, const std::vector<Footnote>& footnotes);
void write_block(std::string& html, const Paragraph& paragraph);
void write_block(std::string& html, const Summary& summary);

/// A <figure> with the legend and the drawing. data/report/report.css gives it size and colour.
/// It also holds the picture that a reader may save, which has that `width`.
std::string draw_figure(const Chart& chart, Width width = Width::page);
std::string draw_figure(const Roofline& roofline);
std::string draw_figure(const Breakdown& breakdown);

/// HTML implies the namespace of SVG, and without it the page holds no address at all.
std::string for_a_page(std::string svg);

}  // namespace warpgauge::report
