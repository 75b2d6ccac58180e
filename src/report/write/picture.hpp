#pragma once

// An SVG drawing with a legend and two axes, in pixels from its top left corner.

#include <string>
#include <string_view>
#include <vector>

#include "report/document/document.hpp"
#include "report/write/label_layout.hpp"

namespace warpgauge::report {

/// The lines of `text` at `font_size`, broken between words so that they fit `width`.
std::vector<std::string> wrap_words(std::string_view text, double width, double font_size);

/// Takes its caption and legend first, then its axes, then whatever lies in the plot.
class Picture {
 public:
  static constexpr double kFontSize = 12;

  /// The light theme of data/report/report.css.
  static constexpr std::string_view kBlack = "#1b2128";
  static constexpr std::string_view kGrey = "#626d79";

  Picture(const Axis& x, const Axis& y, double width) : x_(&x), y_(&y), width_(width) {}

  void add_caption(const std::string& caption);
  void add_to_legend(const Series& series, bool as_line);
  void draw_axes(double height, double right_margin);

  /// In place of the axes, for a drawing that labels itself.
  const Box& add_bare_plot(double height);

  [[nodiscard]] const Box& plot() const { return plot_; }
  [[nodiscard]] Spot spot_of(double x, double y) const;

  void draw_curve(const Series& series);

  /// With `tells`, a viewer shows each point's text when the pointer is on it.
  void draw_points(const Series& series, double radius, bool tells = false);

  void fill(const Box& box, size_t colour);
  void line(Spot from, Spot to, std::string_view colour, std::string_view more = {});
  void text(Spot at, std::string_view words, std::string_view anchor, std::string_view colour);
  void add_markup(std::string_view markup) { body_ += markup; }

  [[nodiscard]] std::string finish() const;

 private:
  /// Takes room in the legend's line, or in a new one.
  Spot make_room(double width);

  const Axis* x_;
  const Axis* y_;
  double width_;
  double height_ = 0;
  Spot pen_;  ///< The end of the legend. It is 0 until that has a line.
  Box plot_;
  std::string body_;
};

}  // namespace warpgauge::report
