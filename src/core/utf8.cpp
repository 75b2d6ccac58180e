#include "core/utf8.hpp"

#include <array>
#include <bit>

namespace warpgauge {

char32_t take_character(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text.front());
  text.remove_prefix(1);
  if (lead < 0x80) return lead;
  const auto more = static_cast<size_t>(std::countl_one(lead)) - 1;
  if (lead < 0xc2 || lead > 0xf4 || text.size() < more) return kBadByte;
  char32_t character = lead & (0x3fU >> more);
  for (const unsigned char next : text.substr(0, more)) {
    if ((next & 0xc0U) != 0x80) return kBadByte;
    character = character << 6U | (next & 0x3fU);
  }
  constexpr std::array<char32_t, 4> kSmallest{0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = character >= 0xd800 && character <= 0xdfff;
  if (character < kSmallest.at(more) || character >= kBadByte || is_surrogate) return kBadByte;
  text.remove_prefix(more);
  return character;
}

}  // namespace warpgauge
