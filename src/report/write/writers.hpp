#pragma once

#include <map>
#include <string>
#include <string_view>

#include "core/result.hpp"
#include "report/document/document.hpp"

namespace warpgauge::report {

/// One file that needs no other and makes no request.
std::string write_html(const Document& document);

/// With GitHub's tables. A chart is only its table.
std::string write_markdown(const Document& document);

/// GitHub shows no picture that is inside the Markdown, so each chart is a file.
struct IllustratedMarkdown {
  std::string markdown;
  std::map<std::string, std::string> charts;  ///< SVG, by the name of its file.
};

/// `folder` is the name of the one beside the Markdown that will hold the charts.
IllustratedMarkdown write_illustrated_markdown(const Document& document, std::string_view folder);

std::string write_terminal(const Document& document, bool colour);

/// These two are for programs, so they hold every row, unrounded, and bypass the document.
std::string write_csv(const ResultSet& results);
std::string write_json(const ResultSet& results);

}  // namespace warpgauge::report
