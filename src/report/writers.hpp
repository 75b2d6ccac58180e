#pragma once

#include <string>

#include "core/result.hpp"
#include "report/document.hpp"

namespace warpgauge::report {

/// One file that needs no other and makes no request.
std::string write_html(const Document& document);

/// With GitHub's tables.
std::string write_markdown(const Document& document);

std::string write_terminal(const Document& document, bool colour);

/// These two are for programs, so they hold every row, unrounded, and bypass the document.
std::string write_csv(const ResultSet& results);
std::string write_json(const ResultSet& results);

}  // namespace warpgauge::report
