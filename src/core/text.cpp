#include "core/text.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <numeric>

#include "core/format.hpp"
#include "core/utf8.hpp"

namespace warpgauge {
namespace {

constexpr size_t kLongestQuote = 120;
constexpr size_t kMostNamesListed = 16;

bool is_printable(char32_t character) {
  // Terminals obey the C1 controls too.
  const bool is_control = character < 0x20 || (character >= 0x7f && character < 0xa0);
  const bool reorders =
      (character >= 0x202a && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
  return character != kBadByte && !is_control && !reorders;
}

/// Edits from `a` to `b`, where swapping two neighbours counts as one.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> older(b.size() + 1);
  std::vector<size_t> old(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string joined;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (i > 0) joined += separator;
    joined += parts[i];
  }
  return joined;
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  while (true) {
    const size_t end = text.find_first_of(separators);
    pieces.emplace_back(trim(text.substr(0, end)));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + 1);
  }
}

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const std::string_view before = text;
    const char32_t character = take_character(text);
    const std::string_view bytes = before.substr(0, before.size() - text.size());
    if (is_printable(character)) {
      safe += bytes;
    } else {
      for (const unsigned char byte : bytes) safe += fmt::format("\\x{:02x}", byte);
    }
  }
  return safe;
}

std::string quote(std::string_view text) {
  const char* more = text.size() > kLongestQuote ? "..." : "";
  return fmt::format("'{}{}'", printable(text.substr(0, kLongestQuote)), more);
}

std::string shell_word(std::string_view text) {
  const bool plain = !text.empty() && std::ranges::all_of(text, [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_-+=.,/:@%").find(static_cast<char>(c)) != std::string_view::npos;
  });
  if (plain) return std::string(text);
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return word + "'";
}

std::string unknown_name(std::string_view what, std::string_view name,
                         const std::vector<std::string>& valid) {
  std::string message = fmt::format("unknown {} {}", what, quote(name));
  if (valid.empty()) return message;
  const std::string wanted = to_lower(name.substr(0, kLongestQuote));
  const auto distance = [&](const std::string& other) {
    return edit_distance(wanted, to_lower(other));
  };
  const std::string& nearest = *std::ranges::min_element(valid, {}, distance);
  if (distance(nearest) <= std::max<size_t>(1, wanted.size() / 3)) {
    return fmt::format("{}; did you mean '{}'?", message, nearest);
  }
  if (valid.size() > kMostNamesListed)
    return fmt::format("{}; the nearest is '{}'", message, nearest);
  return fmt::format("{}; choose from {}", message, join(valid, ", "));
}

std::string format_binary_bytes(double size_bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB"};
  size_t unit = 0;
  for (; size_bytes >= 1023.5 && unit + 1 < kUnits.size(); ++unit) size_bytes /= 1024;
  return fmt::format("{:g} {}",
                     size_bytes < 10 ? std::round(10 * size_bytes) / 10 : std::round(size_bytes),
                     kUnits.at(unit));
}

std::string format_bytes(double size_bytes) {
  constexpr std::array kUnits{"B", "kB", "MB", "GB", "TB", "PB", "EB"};
  size_t unit = 0;
  while (size_bytes >= 999.5 && unit + 1 < kUnits.size()) {
    size_bytes /= 1000;
    ++unit;
  }
  return fmt::format("{:.3g} {}", size_bytes, kUnits.at(unit));
}

}  // namespace warpgauge
