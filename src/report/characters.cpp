#include "report/characters.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <utility>

#include "core/utf8.hpp"

namespace warpgauge::report {

bool is_cjk(char32_t character) {
  constexpr std::array<std::pair<char32_t, char32_t>, 7> kBlocks{{{0x1100, 0x115f},
                                                                  {0x2e80, 0x9fff},
                                                                  {0xac00, 0xd7a3},
                                                                  {0xf900, 0xfaff},
                                                                  {0xfe30, 0xfe4f},
                                                                  {0xff01, 0xff60},
                                                                  {0x20000, 0x3fffd}}};
  return character >= kBlocks.front().first && std::ranges::any_of(kBlocks, [&](const auto& block) {
           return character >= block.first && character <= block.second;
         });
}

size_t terminal_width(std::string_view text) {
  size_t columns = 0;
  while (!text.empty()) columns += is_cjk(take_character(text)) ? 2 : 1;
  return columns;
}

double width_in_ems(std::string_view text) {
  constexpr std::u32string_view kNarrow = U" .,:;'()/-fijlrt";
  constexpr std::u32string_view kBroad = U"%=+±×mwMW";
  double ems = 0;
  while (!text.empty()) {
    const char32_t character = take_character(text);
    if (is_cjk(character) || kBroad.find(character) != std::u32string_view::npos) {
      ems += 1;
    } else {
      ems += kNarrow.find(character) == std::u32string_view::npos ? 0.66 : 0.38;
    }
  }
  return ems;
}

std::string percent_encoded(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string text;
  for (const unsigned char byte : bytes) {
    if (std::isalnum(byte) != 0 || byte == '-' || byte == '_' || byte == '.') {
      text += static_cast<char>(byte);
    } else {
      text.append({'%', kDigits[byte / 16], kDigits[byte % 16]});
    }
  }
  return text;
}

std::string percent_decoded(std::string_view text) {
  std::string bytes;
  for (size_t i = 0; i < text.size(); ++i) {
    const std::string digits(text[i] == '%' ? text.substr(i + 1, 2) : "");
    unsigned char byte = 0;
    const char* end = digits.data() + digits.size();
    if (digits.size() == 2 && std::from_chars(digits.data(), end, byte, 16).ptr == end) {
      bytes += static_cast<char>(byte);
      i += 2;
    } else {
      bytes += text[i];
    }
  }
  return bytes;
}

}  // namespace warpgauge::report
