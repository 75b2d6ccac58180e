#include "core/numbers.hpp"

#include <charconv>
#include <cmath>
#include <map>
#include <optional>
#include <string>

#include "core/error.hpp"
#include "core/text.hpp"
#include "core/thousands.hpp"

namespace warpgauge {
namespace {

using Units = std::map<std::string, double, std::less<>>;

[[noreturn]] void throw_overflow() { throw usage_error("the size does not fit in 64 bits"); }

/// from_chars takes a minus sign only.
std::string_view without_plus(std::string_view text) {
  return text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text;
}

/// A number times its unit, or nothing if `text` is not that.
std::optional<double> scaled(std::string_view text, const Units& units) {
  text = without_plus(text);
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  const auto unit = units.find(to_lower(trim({end, text.end()})));
  if (error != std::errc{} || unit == units.end() || !std::isfinite(value)) return std::nullopt;
  return value * unit->second;
}

}  // namespace

int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) throw_overflow();
  return sum;
}

int64_t checked_mul(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) throw_overflow();
  return product;
}

int64_t parse_integer(std::string_view text) {
  static const Units units{{"", 1},        {"b", 1},        {"kb", 1e3},    {"mb", 1e6},
                           {"gb", 1e9},    {"tb", 1e12},    {"ki", 0x1p10}, {"kib", 0x1p10},
                           {"mi", 0x1p20}, {"mib", 0x1p20}, {"gi", 0x1p30}, {"gib", 0x1p30},
                           {"tib", 0x1p40}};
  std::string digits(trim(text));
  std::erase(digits, '_');
  const bool power_of_two = digits.starts_with("2^");
  const std::string_view number =
      without_plus(std::string_view(digits).substr(power_of_two ? 2 : 0));
  int64_t whole = 0;
  const auto [end, error] = std::from_chars(number.begin(), number.end(), whole);
  if (error == std::errc{} && end == number.end()) {
    if (!power_of_two) return whole;
    if (whole >= 63) throw usage_error(quote(text) + " does not fit in 64 bits");
    if (whole >= 0) return int64_t{1} << whole;
  }
  if (is_grouped(number, '.')) {
    throw usage_error(quote(text) + " is not a whole number; write it without a point or " +
                      "separators of thousands");
  }
  const std::optional<double> value = scaled(digits, units);
  if (!value && scaled(digits, {{"k", 1}, {"m", 1}, {"g", 1}})) {
    throw usage_error(quote(text) + " could count in 1,000s or 1,024s; write the number out, or " +
                      "use a unit such as kB or Ki");
  }
  if (value && std::abs(*value) >= 0x1p63)
    throw usage_error(quote(text) + " does not fit in 64 bits");
  if (!value || std::abs(*value - std::round(*value)) > 1e-15 * std::abs(*value)) {
    throw usage_error(quote(text) + " is not a whole number");
  }
  return std::llround(*value);
}

double parse_real(std::string_view text) {
  if (const auto value = scaled(trim(text), {{"", 1}})) return *value;
  throw usage_error(quote(text) + " is not a number");
}

bool parse_switch(std::string_view text) {
  const std::string word = to_lower(trim(text));
  if (word == "on" || word == "true" || word == "yes" || word == "1") return true;
  if (word == "off" || word == "false" || word == "no" || word == "0") return false;
  throw usage_error(quote(text) + " is neither on nor off");
}

double parse_duration_s(std::string_view text) {
  constexpr double kLongestS = 1e7;
  const auto value =
      scaled(trim(text), {{"", 1}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}});
  if (value && *value > 0 && *value <= kLongestS) return *value;
  throw usage_error(quote(text) + " is not a duration such as 90, 500ms or 10m");
}

}  // namespace warpgauge
