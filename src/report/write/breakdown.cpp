// A Breakdown for a page, where it takes the width of any screen, and as a picture.

#include <algorithm>

#include "core/format.hpp"
#include "report/document/language.hpp"
#include "report/write/characters.hpp"
#include "report/write/html_parts.hpp"
#include "report/write/picture.hpp"

namespace warpgauge::report {
namespace {

/// The two pieces of a bar, as fractions of the longest.
struct Pieces {
  double floor = 0;
  double above = 0;
};

std::vector<Pieces> pieces_of(const Breakdown& breakdown) {
  const auto length_of = [](const Bar& bar) { return bar.whole > 0 ? bar.whole : bar.floor; };
  double longest = 0;
  for (const Bar& bar : breakdown.bars) longest = std::max(longest, length_of(bar));
  std::vector<Pieces> pieces;
  for (const Bar& bar : breakdown.bars) {
    const double floor = std::min(bar.floor, length_of(bar));
    pieces.push_back({floor / longest, (length_of(bar) - floor) / longest});
  }
  return pieces;
}

std::vector<Series> legend_of(const Breakdown& breakdown) {
  if (breakdown.bars.front().whole == 0) return {};
  return {{.name = tr("floor"), .pen = {0}}, {.name = tr("above the floor"), .pen = {1}}};
}

}  // namespace

std::string draw_svg(const Breakdown& breakdown) {
  constexpr double kWidth = 760;
  constexpr double kPitch = 19;
  constexpr double kGap = 8;
  constexpr double kRoomForText = 84;
  const Axis x{.title = tr("time")};
  const Axis y{.title = tr("kernel")};
  Picture picture(x, y, kWidth);
  picture.add_caption(breakdown.subject);
  for (const Series& series : legend_of(breakdown)) picture.add_to_legend(series, false);
  double widest = 0;
  for (const Bar& bar : breakdown.bars) widest = std::max(widest, width_in_ems(bar.label));
  const double left = std::min((Picture::kFontSize * widest) + (2 * kGap), kWidth / 2);
  const double room = kWidth - left - kRoomForText;
  double top = picture.add_bare_plot(kPitch * static_cast<double>(breakdown.bars.size())).top;
  const std::vector<Pieces> pieces = pieces_of(breakdown);
  for (size_t i = 0; i < pieces.size(); ++i, top += kPitch) {
    const double middle = left + (room * pieces[i].floor);
    const double right = middle + (room * pieces[i].above);
    picture.fill({left, top, middle, top + Picture::kFontSize}, 0);
    picture.fill({middle, top, right, top + Picture::kFontSize}, 1);
    picture.text({left - kGap, top + 10}, breakdown.bars[i].label, "end", Picture::kBlack);
    picture.text({right + kGap, top + 10}, breakdown.bars[i].text, "start", Picture::kGrey);
  }
  return picture.finish();
}

std::string draw_figure(const Breakdown& breakdown) {
  std::string html = fmt::format("<figure class=\"breakdown\">\n<figcaption><div>{}</div>",
                                 escape_html(breakdown.subject));
  for (const Series& series : legend_of(breakdown))
    html += fmt::format(R"(<span><i class="s{}"></i>{}</span>)", series.pen.colour, series.name);
  html += "</figcaption>\n<ol>\n";
  const std::vector<Pieces> pieces = pieces_of(breakdown);
  for (size_t i = 0; i < pieces.size(); ++i) {
    html += fmt::format(R"(<li><b>{}</b><span><i class="s0" style="width:{:.2f}%"></i>)"
                        R"(<i class="s1" style="width:{:.2f}%"></i><small>{}</small></span></li>)"
                        "\n",
                        escape_html(breakdown.bars[i].label), 100 * pieces[i].floor,
                        100 * pieces[i].above, escape_html(breakdown.bars[i].text));
  }
  return fmt::format("{}</ol>\n<output></output>\n<template>{}</template>\n</figure>\n", html,
                     for_a_page(draw_svg(breakdown)));
}

}  // namespace warpgauge::report
