#include "core/digits.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/numbers.hpp"
#include "core/text.hpp"

namespace warpgauge {

std::string significant(double value, int digits) {
  const double size = std::abs(value);
  if (size < 1e-4 || size >= 1e15) return fmt::format("{:.{}g}", value, digits);
  // Measured after rounding, so that 9.9996 has the decimals of 10.
  const double rounded = size / (1 - 0.5 * std::pow(10.0, -digits));
  const int decimals = std::max(0, digits - 1 - static_cast<int>(std::floor(std::log10(rounded))));
  std::string text = fmt::format("{:.{}f}", size, decimals);
  for (size_t end = std::min(text.find('.'), text.size()); end > 3; end -= 3) {
    text.insert(end - 3, ",");
  }
  return value < 0 ? "-" + text : text;
}

std::string format_number(double value) { return significant(value, 3); }

std::string format_brief(double value) {
  std::string text = significant(value, 4);
  if (text.find('.') == std::string::npos || text.find('e') != std::string::npos) return text;
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

double parse_percentage(std::string_view text) {
  const std::string_view given = trim(text);
  // A bare 0.05 could be meant as a fraction or as a percentage.
  if (!given.ends_with('%')) throw usage_error(quote(text) + " is not a percentage such as 5%");
  const double percent = parse_real(given.substr(0, given.size() - 1));
  if (percent < 0) throw usage_error(quote(text) + " is negative");
  return percent / 100;
}

}  // namespace warpgauge
