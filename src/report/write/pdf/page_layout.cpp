#include "report/write/pdf/page_layout.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/numbers.hpp"
#include "core/text.hpp"

namespace warpgauge::report {
namespace {

struct Unit {
  std::string_view name;
  double points;
};

constexpr std::array kUnits{Unit{"mm", kPointsPerMm}, Unit{"cm", 10 * kPointsPerMm}, Unit{"in", 72},
                            Unit{"pt", 1}, Unit{"px", 0.75}};

struct Paper {
  std::string_view name;
  double width_mm;
  double height_mm;
};

constexpr std::array kPapers{Paper{"a3", 297, 420},         Paper{"a4", 210, 297},
                             Paper{"a5", 148, 210},         Paper{"b5", 176, 250},
                             Paper{"letter", 215.9, 279.4}, Paper{"legal", 215.9, 355.6},
                             Paper{"tabloid", 279.4, 431.8}};

/// In points.
std::optional<double> unit_of(std::string_view length) {
  for (const Unit& unit : kUnits) {
    if (length.ends_with(unit.name)) return unit.points;
  }
  return std::nullopt;
}

/// `length` is trimmed and in lower case. A bare number is in `usual_unit`.
double parse_length(std::string_view length, std::optional<double> usual_unit) {
  const auto unit = unit_of(length);
  const double number = parse_real(unit ? length.substr(0, length.size() - 2) : length);
  if (number < 0) throw usage_error(quote(length) + " is negative");
  if (!unit && !usual_unit && number != 0)
    throw usage_error(quote(length) + " needs a unit: mm, cm, in, pt or px");
  return number * unit.value_or(usual_unit.value_or(0));
}

PageSize parse_sides(const std::string& text) {
  // The x of "px" does not part the sides.
  const size_t px = text.find("pxx");
  const size_t by = px == std::string::npos ? text.find('x') : px + 2;
  const std::string_view height = trim(std::string_view(text).substr(by + 1));
  const double height_points = parse_length(height, std::nullopt);
  const PageSize size{parse_length(trim(text.substr(0, by)), unit_of(height)), height_points};
  // The greater bound is that of PDF.
  if (std::min(size.width, size.height) < 144 || std::max(size.width, size.height) > 14'400)
    throw usage_error(quote(text) + " is out of range: each side is from 2in to 200in");
  return size;
}

}  // namespace

PageSize parse_page_size(std::string_view text) {
  const std::string given = to_lower(trim(text));
  if (given.find_first_of("0123456789") == 0 && given.find('x') != std::string::npos)
    return parse_sides(given);
  std::vector<std::string> words = split(given, " -_,");
  std::erase(words, "");
  std::erase(words, "portrait");
  const bool is_turned = std::erase(words, "landscape") > 0;
  const std::string name = words.empty() && is_turned ? "a4" : join(words, " ");
  const auto* paper = std::ranges::find(kPapers, name, &Paper::name);
  if (paper == kPapers.end()) {
    throw usage_error(quote(text) +
                      " is not A3, A4, A5, B5, Letter, Legal or Tabloid, one of those with "
                      "-landscape, or a size such as 210x297mm");
  }
  PageSize size{paper->width_mm * kPointsPerMm, paper->height_mm * kPointsPerMm};
  if (is_turned) std::swap(size.width, size.height);
  return size;
}

Margins parse_margins(std::string_view text) {
  std::vector<std::string> words;
  for (const std::string& word : split(to_lower(text), " ,")) {
    const bool is_lone_unit = word.size() == 2 && unit_of(word) && !words.empty();
    if (is_lone_unit) words.back() += word;
    if (!is_lone_unit && !word.empty()) words.push_back(word);
  }
  if (words.empty() || words.size() > 4)
    throw usage_error(quote(text) + " is not one to four lengths, such as 2cm or 20mm,15mm");
  std::vector<double> sides;
  sides.reserve(4);
  for (const std::string& word : words) sides.push_back(parse_length(word, std::nullopt));
  // A side that is left out is as its opposite.
  while (sides.size() < 4) sides.push_back(sides[sides.size() < 2 ? 0 : sides.size() - 2]);
  return {sides[0], sides[1], sides[2], sides[3]};
}

double parse_font_size(std::string_view text) {
  const double size = parse_length(to_lower(trim(text)), 1);
  if (size < 4 || size > 36) throw usage_error(quote(text) + " is not from 4pt to 36pt");
  return size;
}

void require_room(const PageLayout& layout) {
  constexpr double kLeastEms = 10;
  if (std::min(layout.text_width(), layout.text_height()) >= kLeastEms * layout.font_size) return;
  throw usage_error(fmt::format(
      "a page of {:.0f}x{:.0f}mm has too little room inside these margins for text of {:g}pt",
      layout.size.width / kPointsPerMm, layout.size.height / kPointsPerMm, layout.font_size));
}

}  // namespace warpgauge::report
