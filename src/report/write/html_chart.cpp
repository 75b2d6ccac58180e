// Places are percentages and the drawing has no viewBox, so it takes the width of any screen while
// its text and dots keep their size.

#include "core/format.hpp"
#include "report/document/language.hpp"
#include "report/write/chart_layout.hpp"
#include "report/write/html_parts.hpp"

namespace warpgauge::report {
namespace {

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
  html += fmt::format("<div class=\"plot\"><svg role=\"img\" aria-label=\"{}\">\n",
                      escape_html(describe_plot(x, y)));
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
  html += fmt::format("<text class=\"x\" x=\"50%\" y=\"100%\" dy=\"36\">{}</text>\n",
                      escape_html(axis_caption(x)));
}

void draw_knees(std::string& html, const Chart& chart) {
  constexpr int kLineHeight = 14;
  for (const auto& [knee, x, line] : place_knees(chart)) {
    html += fmt::format(
        R"(<g class="knee"><title>{1}</title><line x1="{0:.2f}%" x2="{0:.2f}%" y2="100%"/>)", x,
        escape_html(knee->text));
    if (line > 0) {
      html += fmt::format(R"(<text x="{:.2f}%" dx="-4" y="{}">{}</text>)", x, line * kLineHeight,
                          escape_html(knee->label));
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
  html += fmt::format("<figcaption><span><b>{}</b> {}</span>", escape_html(roofline.y.title),
                      tr("log scale"));
  for (size_t i = 0; i < roofline.series.size(); ++i) {
    html += fmt::format(R"(<span><i class="dot s{}"></i>{}</span>)", i,
                        escape_html(roofline.series[i].name));
  }
  html += "</figcaption>\n";
}

void draw_roofs(std::string& html, const Roofline& roofline) {
  for (const PlacedRoof& at : place_roofs(roofline)) {
    html +=
        fmt::format(R"(<g class="roof"><line x1="{:.2f}%" y1="{:.2f}%" x2="{:.2f}%" y2="{:.2f}%"/>)"
                    R"(<text x="{:.2f}%" y="{:.2f}%" dx="-3" dy="{}">{}</text></g>)",
                    at.x1, at.y1, at.x2, at.y2, at.name_x, at.name_y, at.name_drop_px,
                    escape_html(at.roof->name));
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
  std::string html =
      fmt::format("<figure class=\"roofline{}\">\n", is_tall(roofline) ? " tall" : "");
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
