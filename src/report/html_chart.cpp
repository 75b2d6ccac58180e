// Places are percentages and the drawing has no viewBox, so it takes the width of any screen while
// its text and dots keep their size.

#include <fmt/format.h>

#include "report/html_parts.hpp"

namespace warpgauge::report {
namespace {

double across(const Chart& chart, double x) { return 100 * chart.x.place(x); }
double down(const Chart& chart, double y) { return 100 * (1 - chart.y.place(y)); }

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

void draw_axes(std::string& html, const Chart& chart) {
  for (const Tick& tick : chart.y.ticks) {
    html += fmt::format(R"(<line x2="100%" y1="{0:.2f}%" y2="{0:.2f}%"/>)"
                        R"(<text class="y" dx="-8" y="{0:.2f}%" dy="4">{1}</text>)",
                        down(chart, tick.value), escape_html(tick.label));
  }
  // A narrow screen has room for about four labels.
  const bool crowded = chart.x.ticks.size() > 4;
  for (size_t i = 0; i < chart.x.ticks.size(); ++i) {
    const Tick& tick = chart.x.ticks[i];
    html += fmt::format(R"(<line x1="{0:.2f}%" x2="{0:.2f}%" y2="100%"/>)"
                        R"(<text class="x{2}" x="{0:.2f}%" y="100%" dy="18">{1}</text>)",
                        across(chart, tick.value), escape_html(tick.label),
                        crowded && i % 2 == 1 ? " minor" : "");
  }
  html += fmt::format("<text class=\"x\" x=\"50%\" y=\"100%\" dy=\"36\">{}{}</text>\n",
                      escape_html(chart.x.title), chart.x.logarithmic ? ", log scale" : "");
}

void draw_knees(std::string& html, const Chart& chart) {
  constexpr double kNear = 12;  // Percent of the width, which a short label takes on a phone.
  constexpr int kLevels = 4;
  constexpr int kLineHeight = 14;
  const Knee* last = nullptr;
  int level = 0;
  for (const Knee& knee : chart.knees) {
    const double x = across(chart, knee.x);
    html += fmt::format(
        R"(<g class="knee"><title>{1}</title><line x1="{0:.2f}%" x2="{0:.2f}%" y2="100%"/>)", x,
        escape_html(knee.text));
    const bool near = last != nullptr && x - across(chart, last->x) < kNear;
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

void draw_series(std::string& html, const Chart& chart, size_t index) {
  const std::vector<Point>& points = chart.series[index].points;
  // A polyline takes no percentages, so it has a drawing of its own, stretched over this one.
  html += fmt::format(R"(<g class="series s{}"><svg viewBox="0 0 100 100" )"
                      R"(preserveAspectRatio="none"><polyline points=")",
                      index);
  for (const Point& point : points) {
    html += fmt::format("{:.2f},{:.2f} ", across(chart, point.x), down(chart, point.y));
  }
  html += "\"/></svg>\n";
  for (const Point& point : points) {
    html +=
        fmt::format("<circle cx=\"{:.2f}%\" cy=\"{:.2f}%\" r=\"2.5\"><title>{}</title></circle>\n",
                    across(chart, point.x), down(chart, point.y), escape_html(point.text));
  }
  html += "</g>\n";
}

}  // namespace

std::string draw_figure(const Chart& chart) {
  std::string html = "<figure>\n";
  draw_legend(html, chart);
  html += fmt::format("<div class=\"plot\"><svg role=\"img\" aria-label=\"{} against {}\">\n",
                      escape_html(chart.y.title), escape_html(chart.x.title));
  draw_axes(html, chart);
  draw_knees(html, chart);
  for (size_t i = 0; i < chart.series.size(); ++i) draw_series(html, chart, i);
  return html + "</svg></div>\n</figure>\n";
}

}  // namespace warpgauge::report
