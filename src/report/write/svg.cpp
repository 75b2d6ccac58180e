#include "report/write/svg.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/format.hpp"
#include "report/document/language.hpp"
#include "report/write/characters.hpp"
#include "report/write/chart_layout.hpp"
#include "report/write/html_parts.hpp"

namespace warpgauge::report {
namespace {

constexpr double kWidth = 760;
constexpr double kFontSize = 12;
constexpr double kLineHeight = 18;
constexpr double kEdge = 8;

/// The light theme of data/report/report.css.
constexpr std::string_view kInk = "#1b2128";
constexpr std::string_view kMuted = "#626d79";
constexpr std::string_view kGrid = "#dce1e6";
constexpr std::array<std::string_view, kMostSeries> kColours{"#1f6cc4", "#d2600a", "#118a68",
                                                             "#b2459b", "#8a7500", "#4d5762"};
constexpr std::array<std::string_view, kMostSeries> kDashes{"none",    "7 3", "2 3",
                                                            "9 3 2 3", "4 5", "13 3"};

double width_of_label(std::string_view text) { return kFontSize * width_in_ems(text); }

std::string stroke_of(size_t series) {
  return fmt::format(R"(fill="none" stroke="{}" stroke-width="1.75" stroke-dasharray="{}")",
                     kColours.at(series), kDashes.at(series));
}

/// Takes its legend first, then its axes, then whatever lies in the plot.
class Picture {
 public:
  Picture(const Axis& x, const Axis& y, const std::string& caption) : x_(&x), y_(&y) {
    text(kEdge, pen_y_, caption, "start", kInk);
    pen_x_ += width_of_label(caption) + kLineHeight;
  }

  void add_to_legend(const std::string& name, size_t series, bool as_line) {
    const double sample = as_line ? 28 : 8;
    const double width = sample + 5 + width_of_label(name);
    if (pen_x_ + width > kWidth - kEdge) {
      pen_x_ = kEdge;
      pen_y_ += kLineHeight;
    }
    const double y = pen_y_ - 4;
    if (as_line) {
      line(pen_x_, y, pen_x_ + sample, y, stroke_of(series));
    } else {
      body_ += fmt::format("<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"4\" fill=\"{}\"/>\n",
                           pen_x_ + 4, y, kColours.at(series));
    }
    text(pen_x_ + sample + 5, pen_y_, name, "start", kInk);
    pen_x_ += width + kLineHeight;
  }

  void draw_axes(double height) {
    top_ = pen_y_ + kLineHeight;
    height_ = height;
    for (const Tick& tick : y_->ticks) left_ = std::max(left_, 20 + width_of_label(tick.label));
    const std::string grid = fmt::format(R"(stroke="{}")", kGrid);
    for (const Tick& tick : y_->ticks) {
      const double y = y_at(down(*y_, tick.value));
      line(x_at(0), y, x_at(100), y, grid);
      text(left_ - kEdge, y + 4, tick.label, "end", kMuted);
    }
    for (const Tick& tick : x_->ticks) {
      const double x = x_at(across(*x_, tick.value));
      line(x, y_at(0), x, y_at(100), grid);
      text(x, y_at(100) + kLineHeight, tick.label, "middle", kMuted);
    }
    text(x_at(50), y_at(100) + (2 * kLineHeight), axis_caption(*x_), "middle", kMuted);
  }

  void draw_curve(const std::vector<Point>& points, size_t series) {
    body_ += fmt::format("<polyline {} points=\"", stroke_of(series));
    for (const Point& point : points) {
      body_ += fmt::format("{:.1f},{:.1f} ", x_at(across(*x_, point.x)), y_at(down(*y_, point.y)));
    }
    body_ += "\"/>\n";
  }

  void draw_points(const std::vector<Point>& points, size_t series, double radius) {
    body_ += fmt::format("<g fill=\"{}\" fill-opacity=\"0.8\">\n", kColours.at(series));
    for (const Point& point : points) {
      body_ += fmt::format("<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"{}\"/>\n",
                           x_at(across(*x_, point.x)), y_at(down(*y_, point.y)), radius);
    }
    body_ += "</g>\n";
  }

  void draw_knee(const PlacedKnee& placed) {
    const double x = x_at(placed.x);
    line(x, y_at(0), x, y_at(100), fmt::format(R"(stroke="{}" stroke-dasharray="3 3")", kMuted));
    if (placed.line > 0) label(x - 4, y_at(0) + (14 * placed.line), placed.knee->label);
  }

  void draw_roof(const PlacedRoof& placed) {
    line(x_at(placed.x1), y_at(placed.y1), x_at(placed.x2), y_at(placed.y2),
         fmt::format(R"(stroke="{}" stroke-width="1.5")", kInk));
    label(x_at(placed.name_x) - 3, y_at(placed.name_y) + placed.name_drop_px, placed.roof->name);
  }

  [[nodiscard]] std::string finish() const {
    return fmt::format(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" xml:lang=\"{2}\" role=\"img\" "
        "aria-label=\"{3}\" width=\"{0}\" height=\"{1}\" viewBox=\"0 0 {0} {1}\" "
        "font-family=\"DejaVu Sans, Noto Sans CJK SC, sans-serif\" font-size=\"{4}\">\n"
        "<rect width=\"{0}\" height=\"{1}\" fill=\"#ffffff\"/>\n{5}</svg>\n",
        kWidth, y_at(100) + (2 * kLineHeight) + kEdge, language_tag(),
        escape_html(describe_plot(*x_, *y_)), kFontSize, body_);
  }

 private:
  [[nodiscard]] double x_at(double percent) const {
    constexpr double kRightMargin = 32;
    return left_ + ((kWidth - kRightMargin - left_) * percent / 100);
  }
  [[nodiscard]] double y_at(double percent) const { return top_ + (height_ * percent / 100); }

  void line(double x1, double y1, double x2, double y2, std::string_view stroke) {
    body_ += fmt::format("<line x1=\"{:.1f}\" y1=\"{:.1f}\" x2=\"{:.1f}\" y2=\"{:.1f}\" {}/>\n", x1,
                         y1, x2, y2, stroke);
  }

  void text(double x, double y, const std::string& words, std::string_view anchor,
            std::string_view colour) {
    body_ +=
        fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"{}\" fill=\"{}\">{}</text>\n", x,
                    y, anchor, colour, escape_html(words));
  }

  /// It ends at `x`, unless it would then start outside the plot.
  void label(double x, double y, const std::string& words) {
    text(std::max(x, left_ + width_of_label(words)), y, words, "end", kInk);
  }

  const Axis* x_;
  const Axis* y_;
  double pen_x_ = kEdge;
  double pen_y_ = kLineHeight;
  double left_ = 48;
  double top_ = 0;
  double height_ = 0;
  std::string body_;
};

}  // namespace

std::string draw_svg(const Chart& chart) {
  Picture picture(chart.x, chart.y, chart.y.title + " " + chart.series_title);
  for (size_t i = 0; i < chart.series.size(); ++i) {
    if (!chart.series[i].name.empty()) picture.add_to_legend(chart.series[i].name, i, true);
  }
  picture.draw_axes(220);
  for (size_t i = 0; i < chart.series.size(); ++i) {
    picture.draw_curve(chart.series[i].points, i);
    picture.draw_points(chart.series[i].points, i, 2);
  }
  for (const PlacedKnee& knee : place_knees(chart)) picture.draw_knee(knee);
  return picture.finish();
}

std::string draw_svg(const Roofline& roofline) {
  Picture picture(roofline.x, roofline.y, axis_caption(roofline.y));
  for (size_t i = 0; i < roofline.series.size(); ++i) {
    picture.add_to_legend(roofline.series[i].name, i, false);
  }
  picture.draw_axes(is_tall(roofline) ? 600 : 380);
  for (const PlacedRoof& roof : place_roofs(roofline)) picture.draw_roof(roof);
  // Backwards, so that ours lie on top.
  for (size_t i = roofline.series.size(); i-- > 0;) {
    picture.draw_points(roofline.series[i].points, i, 3.5);
  }
  return picture.finish();
}

}  // namespace warpgauge::report
