#pragma once

// The characters of UTF-8 text, and the room that they take.

#include <string>
#include <string_view>

namespace warpgauge::report {

/// Stands for a byte that is no part of a character.
constexpr char32_t kBadByte = 0x110000;

/// Removes the first character of `text`, which is not empty, and returns it.
char32_t take_character(std::string_view& text);

/// Whether it is Chinese, Japanese or Korean, and so twice as wide as a letter.
bool is_cjk(char32_t character);

size_t terminal_width(std::string_view text);

/// An estimate for the widest of the usual sans-serif fonts.
double width_in_ems(std::string_view text);

/// With %XX for each byte that could mean something in an address or in a Markdown link.
std::string percent_encoded(std::string_view bytes);
std::string percent_decoded(std::string_view text);

}  // namespace warpgauge::report
