#pragma once

// The room that characters take, and their form in an address.

#include <string>
#include <string_view>

namespace warpgauge::report {

/// Chinese, Japanese and Korean characters and emoji take two columns.
size_t terminal_width(std::string_view text);

/// An estimate for the widest of the usual sans-serif fonts.
double width_in_ems(std::string_view text);

/// With %XX for each byte that could mean something in an address or in a Markdown link.
std::string percent_encoded(std::string_view bytes);
std::string percent_decoded(std::string_view text);

}  // namespace warpgauge::report
