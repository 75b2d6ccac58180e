// Places are percentages and the drawing has no viewBox, so it takes the width of any screen while
// its text and dots keep their size. A roofline's labels have fixed places, so it scales as a
// whole.

#include <ranges>

#include "core/format.hpp"
#include "report/write/chart_layout.hpp"
#include "report/write/html_parts.hpp"

namespace warpgauge::report {
namespace {

std::string classes_of(const Pen& pen) {
  return fmt::format("series s{} d{}{}", pen.colour, pen.dashes, pen.is_hollow ? " hollow" : "");
}

void draw_legend(std::string& html, const Chart& chart) {
  html += "<figcaption>";
  if (!chart.subject.empty()) html += fmt::format("<div>{}</div>", escape_html(chart.subject));
  html += fmt::format("<span><b>{}</b> {}</span>", escape_html(chart.y.title),
                      escape_html(chart.series_title));
  for (const Series& series : chart.series) {
    if (series.name.empty()) continue;
    html += fmt::format(R"(<span><svg class="{}"><polyline points="0,5 28,5"/></svg>{}</span>)",
                        classes_of(series.pen), escape_html(series.name));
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

void draw_series(std::string& html, const Chart& chart, const Series& series) {
  // A polyline takes no percentages, so it has a drawing of its own, stretched over this one.
  html += fmt::format(R"(<g class="{}"><svg viewBox="0 0 100 100" )"
                      R"(preserveAspectRatio="none"><polyline points=")",
                      classes_of(series.pen));
  for (const Point& point : series.points) {
    html += fmt::format("{:.2f},{:.2f} ", across(chart.x, point.x), down(chart.y, point.y));
  }
  html += "\"/></svg>\n";
  for (const Point& point : series.points) {
    html +=
        fmt::format("<circle cx=\"{:.2f}%\" cy=\"{:.2f}%\" r=\"{}\"><title>{}</title></circle>\n",
                    across(chart.x, point.x), down(chart.y, point.y), radius_of_dots(series),
                    escape_html(point.text));
  }
  html += "</g>\n";
}

}  // namespace

std::string for_a_page(std::string svg) {
  const size_t start = svg.find(" xmlns=");
  return svg.erase(start, svg.find(' ', start + 1) - start);
}

std::string draw_figure(const Chart& chart, Width width) {
  std::string html = "<figure>\n";
  draw_legend(html, chart);
  begin_plot(html, chart.x, chart.y);
  // Backwards, so that ours lie on top.
  for (const Series& series : std::views::reverse(chart.series)) draw_series(html, chart, series);
  draw_knees(html, chart);
  return fmt::format("{}</svg></div>\n<output></output>\n<template>{}</template>\n</figure>\n",
                     html, for_a_page(draw_svg(chart, width)));
}

std::string draw_figure(const Roofline& roofline) {
  return fmt::format("<figure class=\"roofline\">\n<div>{}</div>\n<output></output>\n</figure>\n",
                     for_a_page(draw_svg(roofline)));
}

}  // namespace warpgauge::report
