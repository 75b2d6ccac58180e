#pragma once

#include <string_view>

namespace warpgauge {

/// Stands for a byte that is no part of a character.
constexpr char32_t kBadByte = 0x110000;

bool is_utf8(std::string_view text);

/// Removes the first character of `text`, which is not empty, and returns it.
char32_t take_character(std::string_view& text);

}  // namespace warpgauge
