#include "core/utf8.hpp"

#include <utf8.h>

namespace warpgauge {

bool is_utf8(std::string_view text) { return utf8::is_valid(text.begin(), text.end()); }

char32_t take_character(std::string_view& text) {
  const std::string_view longest = text.substr(0, 4);
  const char* next = longest.begin();
  const bool is_valid = utf8::find_invalid(next, longest.end()) != next;
  const char32_t character = is_valid ? utf8::unchecked::next(next) : kBadByte;
  text.remove_prefix(is_valid ? next - longest.begin() : 1);
  return character;
}

}  // namespace warpgauge
