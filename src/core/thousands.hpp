#pragma once

// Numbers with separators of thousands, which look like lists of smaller ones.

#include <string>
#include <string_view>
#include <vector>

namespace warpgauge {

/// Whether all of `text` is one number in groups of three digits, as "1,048,576" is.
bool is_grouped(std::string_view text, char separator);

/// Two numbers in a list that could also be one.
struct DigitGroups {
  std::string_view whole;   ///< "12,288".
  std::string_view before;  ///< "12".
  std::string_view after;   ///< "288".
};

/// Each place where one of `separators` has up to three digits before it, and three after it.
std::vector<DigitGroups> find_digit_groups(std::string_view text, std::string_view separators);

/// `text` with an ordinary space for each no-break or thin one, which many locales group digits by.
std::string with_plain_spaces(std::string text);

}  // namespace warpgauge
