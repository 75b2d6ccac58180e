#include "report/write/characters.hpp"

#include <cctype>
#include <charconv>

#include "core/format.hpp"
#include "core/utf8.hpp"

namespace warpgauge::report {

size_t terminal_width(std::string_view text) {
  // fmt pads by columns, of which no text has more than it has bytes.
  const size_t padding = fmt::format("{:{}}", text, text.size()).size() - text.size();
  return text.size() - padding;
}

double width_in_ems(std::string_view text) {
  constexpr std::u32string_view kNarrow = U" .,:;'()/-fijlrt";
  constexpr std::u32string_view kBroad = U"%=+±×mwMW";
  double ems = 0;
  while (!text.empty()) {
    const std::string_view before = text;
    const char32_t character = take_character(text);
    const bool is_wide = terminal_width(before.substr(0, before.size() - text.size())) > 1;
    if (is_wide || kBroad.find(character) != std::u32string_view::npos) {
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
