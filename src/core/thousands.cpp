#include "core/thousands.hpp"

namespace warpgauge {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr size_t kGroup = 3;

std::string_view leading_digits(std::string_view text) {
  return text.substr(0, text.find_first_not_of(kDigits));
}

}  // namespace

bool is_grouped(std::string_view text, char separator) {
  const size_t first = leading_digits(text).size();
  if (first == 0 || first > kGroup || first == text.size() || text.front() == '0') return false;
  for (text.remove_prefix(first); !text.empty(); text.remove_prefix(1 + kGroup)) {
    if (text.front() != separator || leading_digits(text.substr(1)).size() != kGroup) return false;
  }
  return true;
}

std::vector<DigitGroups> find_digit_groups(std::string_view text, std::string_view separators) {
  std::vector<DigitGroups> found;
  for (size_t at = text.find_first_of(kDigits); at != std::string_view::npos;) {
    const std::string_view before = leading_digits(text.substr(at));
    const size_t end = at + before.size();
    const bool is_exponent = at > 0 && text[at - 1] == '^';
    if (before.size() <= kGroup && !is_exponent && text.find_first_of(separators, end) == end) {
      const std::string_view after = leading_digits(text.substr(end + 1));
      if (after.size() == kGroup)
        found.push_back({text.substr(at, before.size() + 1 + kGroup), before, after});
    }
    at = text.find_first_of(kDigits, end);
  }
  return found;
}

std::string with_plain_spaces(std::string text) {
  for (const std::string_view space : {"\xc2\xa0", "\xe2\x80\x89", "\xe2\x80\xaf"}) {
    for (size_t at = text.find(space); at != std::string::npos; at = text.find(space, at))
      text.replace(at, space.size(), " ");
  }
  return text;
}

}  // namespace warpgauge
