#include "report/write/picture.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/format.hpp"
#include "core/text.hpp"
#include "report/document/language.hpp"
#include "report/write/characters.hpp"
#include "report/write/chart_layout.hpp"
#include "report/write/html_parts.hpp"

namespace warpgauge::report {
namespace {

constexpr double kLineHeight = 18;
constexpr double kEdge = 8;

constexpr std::string_view kGrid = "#dce1e6";
constexpr std::array<std::string_view, kColours + 1> kPalette{
    "#1f6cc4", "#d2600a", "#118a68", "#b2459b", "#8a7500", "#4d5762",      "#c5252f",
    "#6b4fc8", "#0e9bb8", "#8c564b", "#5fa800", "#f06ba8", Picture::kBlack};
constexpr std::array<std::string_view, kMostSeries> kDashes{"none",    "7 3", "2 3",
                                                            "9 3 2 3", "4 5", "13 3"};

double width_of_label(std::string_view text) { return Picture::kFontSize * width_in_ems(text); }

std::string stroke_of(const Pen& pen) {
  return fmt::format(R"(stroke-width="{}" stroke-dasharray="{}")", pen.colour == kInk ? 1.25 : 1.75,
                     kDashes.at(pen.dashes));
}

std::string paint_of_dots(const Pen& pen) {
  const std::string_view colour = kPalette.at(pen.colour);
  return pen.is_hollow ? fmt::format(R"(fill="none" stroke="{}" stroke-width="1.4")", colour)
                       : fmt::format(R"(fill="{}")", colour);
}

}  // namespace

std::vector<std::string> wrap_words(std::string_view text, double width, double font_size) {
  std::vector<std::string> lines;
  for (const std::string& word : split(text, " ")) {
    if (lines.empty() || font_size * width_in_ems(lines.back() + " " + word) > width) {
      lines.push_back(word);
    } else {
      lines.back() += " " + word;
    }
  }
  return lines;
}

Spot Picture::make_room(double width) {
  if (pen_.y == 0 || pen_.x + width > width_ - kEdge) pen_ = {kEdge, pen_.y + kLineHeight};
  const Spot start = pen_;
  pen_.x += width + kFontSize;
  return start;
}

void Picture::add_caption(const std::string& caption) {
  if (caption.empty()) return;
  for (const std::string& words : wrap_words(caption, width_ - (2 * kEdge), kFontSize))
    text(make_room(width_of_label(words)), words, "start", kBlack);
  pen_.x = width_;
}

void Picture::add_to_legend(const Series& series, bool as_line) {
  if (series.name.empty()) return;
  const double sample = as_line ? 28 : 8;
  const auto [x, y] = make_room(sample + 5 + width_of_label(series.name));
  if (as_line) {
    line({x, y - 4}, {x + sample, y - 4}, kPalette.at(series.pen.colour), stroke_of(series.pen));
  } else {
    body_ += fmt::format("<ellipse cx=\"{:.1f}\" cy=\"{:.1f}\" rx=\"4\" ry=\"4\" {}/>\n", x + 4,
                         y - 4, paint_of_dots(series.pen));
  }
  text({x + sample + 5, y}, series.name, "start", kBlack);
}

void Picture::draw_axes(double height, double right_margin) {
  double widest = 0;
  for (const Tick& tick : y_->ticks) widest = std::max(widest, width_of_label(tick.label));
  const double top = pen_.y + kLineHeight;
  plot_ = {(2 * kEdge) + kLineHeight + widest, top, width_ - right_margin, top + height};
  height_ = plot_.bottom + (2 * kLineHeight) + kEdge;
  for (const Tick& tick : y_->ticks) {
    const double y = spot_of(x_->low, tick.value).y;
    line({plot_.left, y}, {plot_.right, y}, kGrid);
    text({plot_.left - kEdge, y + 4}, tick.label, "end", kGrey);
  }
  for (const Tick& tick : x_->ticks) {
    const double x = spot_of(tick.value, y_->low).x;
    line({x, plot_.top}, {x, plot_.bottom}, kGrid);
    text({x, plot_.bottom + kLineHeight}, tick.label, "middle", kGrey);
  }
  line({plot_.left, plot_.top}, {plot_.left, plot_.bottom}, kGrey);
  line({plot_.left, plot_.bottom}, {plot_.right, plot_.bottom}, kGrey);
  text({(plot_.left + plot_.right) / 2, plot_.bottom + (2 * kLineHeight)}, axis_caption(*x_),
       "middle", kBlack);
  body_ += "<g transform=\"rotate(-90)\">";
  text({-top - (height / 2), kLineHeight}, axis_caption(*y_), "middle", kBlack);
  body_ += "</g>\n";
}

const Box& Picture::add_bare_plot(double height) {
  plot_ = {kEdge, pen_.y + kEdge, width_ - kEdge, pen_.y + kEdge + height};
  height_ = plot_.bottom + kEdge;
  return plot_;
}

Spot Picture::spot_of(double x, double y) const {
  return {std::lerp(plot_.left, plot_.right, x_->place(x)),
          std::lerp(plot_.bottom, plot_.top, y_->place(y))};
}

void Picture::draw_curve(const Series& series) {
  body_ += fmt::format(R"(<polyline fill="none" stroke="{}" {} points=")",
                       kPalette.at(series.pen.colour), stroke_of(series.pen));
  for (const Point& point : series.points) {
    const Spot at = spot_of(point.x, point.y);
    body_ += fmt::format("{:.1f},{:.1f} ", at.x, at.y);
  }
  body_ += "\"/>\n";
}

void Picture::draw_points(const Series& series, double radius, bool tells) {
  body_ += fmt::format("<g {}>\n", paint_of_dots(series.pen));
  for (const Point& point : series.points) {
    const Spot at = spot_of(point.x, point.y);
    body_ += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}")", at.x, at.y, radius);
    body_ += tells ? fmt::format("><title>{}</title></circle>\n", escape_html(point.text)) : "/>\n";
  }
  body_ += "</g>\n";
}

void Picture::fill(const Box& box, size_t colour) {
  body_ += fmt::format(
      "<rect x=\"{:.1f}\" y=\"{:.1f}\" width=\"{:.1f}\" height=\"{:.1f}\" fill=\"{}\"/>\n",
      box.left, box.top, box.right - box.left, box.bottom - box.top, kPalette.at(colour));
}

void Picture::line(Spot from, Spot to, std::string_view colour, std::string_view more) {
  body_ += fmt::format(
      "<line x1=\"{:.1f}\" y1=\"{:.1f}\" x2=\"{:.1f}\" y2=\"{:.1f}\" stroke=\"{}\" {}/>\n", from.x,
      from.y, to.x, to.y, colour, more);
}

void Picture::text(Spot at, std::string_view words, std::string_view anchor,
                   std::string_view colour) {
  body_ += fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"{}\" fill=\"{}\">{}</text>\n",
                       at.x, at.y, anchor, colour, escape_html(words));
}

std::string Picture::finish() const {
  return fmt::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" xml:lang=\"{2}\" role=\"img\" "
      "aria-label=\"{3}\" width=\"{0}\" height=\"{1}\" viewBox=\"0 0 {0} {1}\" "
      "font-family=\"DejaVu Sans, Noto Sans CJK SC, sans-serif\" font-size=\"{4}\">\n"
      "<rect width=\"{0}\" height=\"{1}\" fill=\"#ffffff\"/>\n{5}</svg>\n",
      width_, height_, language_tag(), escape_html(describe_plot(*x_, *y_)), kFontSize, body_);
}

}  // namespace warpgauge::report
