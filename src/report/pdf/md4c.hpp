#pragma once

#include <string>
#include <string_view>

namespace warpgauge::report {

/// GitHub's Markdown as HTML, with any HTML in it as it was written. Throws a usage error if md4c
/// is not installed.
std::string markdown_as_html(std::string_view markdown);

}  // namespace warpgauge::report
