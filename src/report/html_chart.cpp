// Places are percentages and the drawing has no viewBox, so it takes the width of any screen while
// its text and dots keep their size.

#include <fmt/format.h>

#include <cmath>

#include "report/html_parts.hpp"

namespace warpgauge::report {
namespace {

double across(const Axis& axis, double x) { return 100 * axis.place(x); }
double down(const Axis& axis, double y) { return 100 * (1 - axis.place(y)); }

constexpr std::string_view kFigureEnd = "</svg></div>\n<output></output>\n</figure>\n";

void draw_legend(std::string& html, const Chart& chart) {
  html += fmt::format("<figcaption><span><b>{}</b> {}</span>", escape_html(chart.y.title),
                      escape_html(chart.series_title));
  for (size_t i = 0; i < chart.series.size(); ++i) {
    if (chart.series[i].name.empty()) continue;
    html +=
        fmt::format(R"(<span><svg class="series s{}"><polyline points="0,5 28,5"/></svg>{}</span>)",
                    i, escape_html(chart.series[i].name));
  }
  html += "</figcaption>\n";
}

void begin_plot(std::string& html, const Axis& x, const Axis& y) {
  html += fmt::format("<div class=\"plot\"><svg role=\"img\" aria-label=\"{} against {}\">\n",
                      escape_html(y.title), escape_html(x.title));
  for (const Tick& tick : y.ticks) {
    html += fmt::format(R"(<line x2="100%" y1="{0:.2f}%" y2="{0:.2f}%"/>)"
                        R"(<text class="y" dx="-8" y="{0:.2f}%" dy="4">{1}</text>)",
                        down(y, tick.value), escape_html(tick.label));
  }
  // A narrow screen has room for about four labels.
  const bool crowded = x.ticks.size() > 4;
  for (size_t i = 0; i < x.ticks.size(); ++i) {
    const Tick& tick = x.ticks[i];
    html += fmt::format(R"(<line x1="{0:.2f}%" x2="{0:.2f}%" y2="100%"/>)"
                        R"(<text class="x{2}" x="{0:.2f}%" y="100%" dy="18">{1}</text>)",
                        across(x, tick.value), escape_html(tick.label),
                        crowded && i % 2 == 1 ? " minor" : "");
  }
  html += fmt::format("<text class=\"x\" x=\"50%\" y=\"100%\" dy=\"36\">{}{}</text>\n",
                      escape_html(x.title), x.logarithmic ? ", log scale" : "");
}

void draw_knees(std::string& html, const Chart& chart) {
  constexpr double kNear = 12;  // Percent of the width, which a short label takes on a phone.
  constexpr int kLevels = 4;
  constexpr int kLineHeight = 14;
  const Knee* last = nullptr;
  int level = 0;
  for (const Knee& knee : chart.knees) {
    const double x = across(chart.x, knee.x);
    html += fmt::format(
        R"(<g class="knee"><title>{1}</title><line x1="{0:.2f}%" x2="{0:.2f}%" y2="100%"/>)", x,
        escape_html(knee.text));
    const bool near = last != nullptr && x - across(chart.x, last->x) < kNear;
    // Several series often find the same knee.
    if (!near || last->label != knee.label) {
      level = near ? (level + 1) % kLevels : 0;
      html += fmt::format(R"(<text x="{:.2f}%" dx="-4" y="{}">{}</text>)", x,
                          (level + 1) * kLineHeight, escape_html(knee.label));
      last = &knee;
    }
    html += "</g>\n";
  }
}

void draw_points(std::string& html, const Axis& x, const Axis& y,
                 const std::vector<Point>& points) {
  for (const Point& point : points) {
    html +=
        fmt::format("<circle cx=\"{:.2f}%\" cy=\"{:.2f}%\" r=\"2.5\"><title>{}</title></circle>\n",
                    across(x, point.x), down(y, point.y), escape_html(point.text));
  }
}

void draw_series(std::string& html, const Chart& chart, size_t index) {
  const std::vector<Point>& points = chart.series[index].points;
  // A polyline takes no percentages, so it has a drawing of its own, stretched over this one.
  html += fmt::format(R"(<g class="series s{}"><svg viewBox="0 0 100 100" )"
                      R"(preserveAspectRatio="none"><polyline points=")",
                      index);
  for (const Point& point : points) {
    html += fmt::format("{:.2f},{:.2f} ", across(chart.x, point.x), down(chart.y, point.y));
  }
  html += "\"/></svg>\n";
  draw_points(html, chart.x, chart.y, points);
  html += "</g>\n";
}

void draw_legend(std::string& html, const Roofline& roofline) {
  html +=
      fmt::format("<figcaption><span><b>{}</b> log scale</span>", escape_html(roofline.y.title));
  for (size_t i = 0; i < roofline.series.size(); ++i) {
    html += fmt::format(R"(<span><i class="dot s{}"></i>{}</span>)", i,
                        escape_html(roofline.series[i].name));
  }
  html += "</figcaption>\n";
}

/// A level roof has its name at its right end, and a sloping one over its upper part.
void draw_roof(std::string& html, const Axis& x, const Axis& y, const Series& roof,
               bool named_below) {
  const double x1 = across(x, roof.points.front().x);
  const double y1 = down(y, roof.points.front().y);
  const double x2 = across(x, roof.points.back().x);
  const double y2 = down(y, roof.points.back().y);
  const double along = y1 == y2 ? 1 : 0.7;
  html +=
      fmt::format(R"(<g class="roof"><line x1="{:.2f}%" y1="{:.2f}%" x2="{:.2f}%" y2="{:.2f}%"/>)"
                  R"(<text x="{:.2f}%" y="{:.2f}%" dx="-3" dy="{}">{}</text></g>)",
                  x1, y1, x2, y2, std::lerp(x1, x2, along), std::lerp(y1, y2, along),
                  named_below ? 13 : -4, escape_html(roof.name));
}

void draw_roofs(std::string& html, const Roofline& roofline) {
  constexpr double kNear = 2.5;  // Percent of the height, which a line of text takes.
  double above = -kNear;
  for (const Series& roof : roofline.roofs) {
    const bool is_level = roof.points.front().y == roof.points.back().y;
    const double place = down(roofline.y, roof.points.back().y);
    draw_roof(html, roofline.x, roofline.y, roof, is_level && place - above < kNear);
    if (is_level) above = place;
  }
}

}  // namespace

std::string draw_figure(const Chart& chart) {
  std::string html = "<figure>\n";
  draw_legend(html, chart);
  begin_plot(html, chart.x, chart.y);
  for (size_t i = 0; i < chart.series.size(); ++i) draw_series(html, chart, i);
  draw_knees(html, chart);
  html += kFigureEnd;
  return html;
}

std::string draw_figure(const Roofline& roofline) {
  constexpr size_t kFewRoofs = 4;
  std::string html = fmt::format("<figure class=\"roofline{}\">\n",
                                 roofline.roofs.size() > kFewRoofs ? " tall" : "");
  draw_legend(html, roofline);
  begin_plot(html, roofline.x, roofline.y);
  draw_roofs(html, roofline);
  // Backwards, so that ours lie on top.
  for (size_t i = roofline.series.size(); i-- > 0;) {
    html += fmt::format("<g class=\"series s{}\">\n", i);
    draw_points(html, roofline.x, roofline.y, roofline.series[i].points);
    html += "</g>\n";
  }
  html += kFigureEnd;
  return html;
}

}  // namespace warpgauge::report
