#include "results/csv/cells.hpp"

#include <algorithm>
#include <array>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/numbers.hpp"
#include "core/text.hpp"

namespace warpgauge::report {
namespace {

/// A spreadsheet keeps no more than these.
constexpr int kAllDigits = 15;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// "99.9" for "12.5".
std::string mask_of(std::string_view text) {
  std::string mask(text);
  std::ranges::replace_if(mask, is_digit, '9');
  return mask;
}

/// "9.9" for "12.5".
std::string outline_of(std::string_view text) {
  std::string outline = mask_of(text);
  const auto repeats =
      std::ranges::unique(outline, [](char a, char b) { return a == '9' && b == a; });
  outline.erase(repeats.begin(), repeats.end());
  return outline;
}

/// What a spreadsheet turns text into, if `text` looks like the outcome; otherwise null.
const char* rewritten_as(std::string_view text) {
  if (text == "TRUE" || text == "FALSE") return "a truth value";
  const auto is_prose = [](char c) { return c == ' ' || (c >= 'a' && c <= 'z'); };
  if (text.starts_with('#') && std::ranges::none_of(text, is_prose)) return "an error";
  if (text.empty() || !is_digit(text.front())) return nullptr;
  constexpr std::array kNumbers{"9E+9", "9.9E+9", "9,9E+9", "9E-9", "9.9E-9", "9,9E-9", "9,9"};
  const std::string outline = outline_of(text);
  if (std::ranges::find(kNumbers, outline) != kNumbers.end()) return "a number";
  const std::string mask = mask_of(text);
  return outline == "9/9/9" || mask == "99.99.9999" || mask == "9999-99-99" ? "a date" : nullptr;
}

/// Whether a number with an exponent is what a spreadsheet shows in place of a longer one: 3 digits
/// in its scientific format, and 6 of a tiny number in its general format.
bool is_abridged(std::string_view mantissa, char letter, double exponent) {
  const auto digits = static_cast<double>(std::ranges::count_if(mantissa, is_digit));
  if (digits >= kAllDigits) return false;
  return digits <= exponent || (letter == 'E' && digits <= (exponent < -4 ? 6 : 3));
}

/// Whether text is written behind an apostrophe: a spreadsheet would take it for a formula, or
/// read_text would take it for a spreadsheet's work.
bool needs_apostrophe(std::string_view text) {
  // A spreadsheet evaluates a cell that starts with one of = + - @, even after white space. An
  // apostrophe that is there already gets another, to be reversible.
  if (text.find_first_of("=+-@' \n") == 0) return true;
  // As a number, a commit such as 0123456 would lose its zero.
  const bool has_leading_zero = text.size() > 1 && text[0] == '0' && outline_of(text) == "9";
  return has_leading_zero || rewritten_as(text) != nullptr;
}

}  // namespace

std::string text_cell(std::string_view raw, bool always_protect) {
  std::string text;
  for (size_t end = raw.find('\n'); end != std::string_view::npos; end = raw.find('\n')) {
    text += printable(raw.substr(0, end)) + '\n';
    raw.remove_prefix(end + 1);
  }
  text += printable(raw);
  if (always_protect || needs_apostrophe(text)) text.insert(0, "'");
  if (text.find_first_of(",;\"\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

bool is_utc_stamp(std::string_view text) { return mask_of(text) == "9999-99-99T99:99:99Z"; }

std::string read_text(std::string_view cell) {
  // Any other apostrophe is the text's own, left after a spreadsheet took the one before it.
  if (cell.starts_with('\'') && needs_apostrophe(cell.substr(1)))
    return std::string(cell.substr(1));
  if (const char* kind = rewritten_as(cell)) {
    throw usage_error(fmt::format(
        "{} looks like text that a spreadsheet turned into {}; import the column as text, or put ' "
        "before a value that is right",
        quote(cell), kind));
  }
  return std::string(cell);
}

std::string read_started(std::string_view cell, std::string_view run_id) {
  if (cell.starts_with('\'')) return std::string(cell.substr(1));
  cell = trim(cell);
  if (cell.empty() || is_utc_stamp(cell)) return std::string(cell);
  if (mask_of(run_id).starts_with("99999999-999999-")) {
    const auto two_at = [&](size_t at) { return run_id.substr(at, 2); };
    return fmt::format("{}-{}-{}T{}:{}:{}Z", run_id.substr(0, 4), two_at(4), two_at(6), two_at(9),
                       two_at(11), two_at(13));
  }
  if (mask_of(cell).starts_with("9999-99-99")) {
    const std::string_view time = cell.substr(std::min<size_t>(cell.size(), 11));
    if (mask_of(time).starts_with("99:99:99") &&
        (time.substr(8) == "Z" || time.substr(8) == "+00:00")) {
      return fmt::format("{}T{}Z", cell.substr(0, 10), time.substr(0, 8));
    }
  }
  throw usage_error(quote(cell) +
                    " is not a time such as 2030-01-02T03:04:05Z; import the column as text");
}

CellNumber read_number(std::string_view cell) {
  cell = trim(cell);
  const std::string_view magnitude = cell.substr(cell.find_first_of("+-") == 0 ? 1 : 0);
  const std::string_view mantissa = magnitude.substr(0, magnitude.find_first_of("eE"));
  const std::string_view exponent = magnitude.substr(mantissa.size());
  const std::string outline = outline_of(mantissa);
  constexpr std::array kExponents{"", "e9", "e+9", "e-9"};
  if ((outline != "9" && outline != "9.9" && outline != "9,9") ||
      std::ranges::find(kExponents, outline_of(to_lower(exponent))) == kExponents.end()) {
    const bool grouped = outline.starts_with('9') && std::ranges::count(outline, '9') > 2;
    throw usage_error(quote(cell) + " is not a number" +
                      (grouped ? "; save it without thousands separators, and not as a date" : ""));
  }
  std::string digits(cell);
  std::ranges::replace(digits, ',', '.');
  CellNumber number{.value = parse_real(digits)};
  if (!exponent.empty() && number.value != 0 && digits != fmt::format("{}", number.value) &&
      is_abridged(mantissa, exponent.front(), parse_real(exponent.substr(1)))) {
    throw usage_error(quote(cell) + " may have lost digits in a spreadsheet; give the column a " +
                      "number format that shows them all, or import it as text");
  }
  const size_t first_digit = std::min(mantissa.find_first_of("123456789"), mantissa.size());
  number.digits = static_cast<int>(std::ranges::count_if(mantissa.substr(first_digit), is_digit));
  if (const size_t mark = mantissa.find_first_of(".,"); mark != std::string_view::npos) {
    const size_t decimals = mantissa.size() - mark - 1;
    number.mark = mantissa[mark];
    number.could_be_thousands =
        exponent.empty() && decimals == 3 && mark <= 3 && mantissa[0] != '0';
    number.has_fixed_decimals =
        exponent.empty() && decimals > 1 && decimals < 10 && mantissa.ends_with('0');
  }
  return number;
}

int64_t read_integer(std::string_view cell) {
  const CellNumber number = read_number(cell);
  if (number.could_be_thousands) {
    throw usage_error(quote(cell) + " is not a whole number; save it without thousands separators");
  }
  // From the digits, since a double does not hold every 64-bit integer.
  std::string digits(trim(cell));
  std::ranges::replace(digits, ',', '.');
  return parse_integer(digits);
}

}  // namespace warpgauge::report
