#pragma once

#include <string>
#include <string_view>

namespace warpgauge::report {

constexpr double kPointsPerMm = 72 / 25.4;

/// All lengths are in points.
struct PageSize {
  double width = 210 * kPointsPerMm;
  double height = 297 * kPointsPerMm;
};

struct Margins {
  double top = 16 * kPointsPerMm;
  double right = top;
  double bottom = top;
  double left = top;
};

struct PageLayout {
  PageSize size;
  Margins margins;
  double font_size = 10;
  bool has_contents = true;
  std::string contents_title;  ///< Empty for the usual one.

  [[nodiscard]] double text_width() const { return size.width - margins.left - margins.right; }
  [[nodiscard]] double text_height() const { return size.height - margins.top - margins.bottom; }
};

// Each of these throws a usage error.

/// "A4", "letter-landscape", "210x297mm".
PageSize parse_page_size(std::string_view text);

/// "2cm", or two to four lengths in the order of CSS.
Margins parse_margins(std::string_view text);

/// "11" or "11pt".
double parse_font_size(std::string_view text);

/// That the margins leave room for some words.
void require_room(const PageLayout& layout);

}  // namespace warpgauge::report
