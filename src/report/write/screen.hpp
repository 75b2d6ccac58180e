#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace warpgauge::report {

/// Prose wraps here. A table is as wide as its cells, and a kernel table with every column fits.
constexpr size_t kLineWidth = 120;

/// The columns that Screen takes for `raw`.
size_t width_of(std::string_view raw);

/// Terminal output that knows which column it has reached. All text passes through printable().
/// A style is the parameters of an SGR escape sequence, such as "1;31".
class Screen {
 public:
  explicit Screen(bool colour) : colour_(colour) {}

  /// Starts at `column`, or as soon after it as there is room.
  void write(size_t column, std::string_view raw, std::string_view style = {});

  /// As write(), but breaks between words, and goes on at `indent` in the lines after the first.
  void wrap(size_t column, size_t indent, std::string_view raw, std::string_view style = {});

  /// As write(), but ends in an ellipsis where the line would be too long.
  void clip(size_t column, std::string_view raw, std::string_view style = {});

  void end_line();

  /// An empty line, unless it would be the first.
  void separate();

  [[nodiscard]] size_t column() const { return column_; }
  std::string take() { return std::move(text_); }

 private:
  bool colour_;
  std::string text_;
  size_t column_ = 0;
};

}  // namespace warpgauge::report
