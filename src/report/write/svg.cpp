#include "report/write/svg.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "core/format.hpp"
#include "core/text.hpp"
#include "report/write/characters.hpp"
#include "report/write/chart_layout.hpp"
#include "report/write/html_parts.hpp"
#include "report/write/picture.hpp"

namespace warpgauge::report {
namespace {

constexpr double kSmallFont = 11;
constexpr double kSmallLine = 13;
constexpr double kDotRadius = 3;
constexpr double kRingRadius = 4.5;

/// To the right of a roofline, for the names of its level roofs.
constexpr double kRoofMargin = 196;

void draw_knee(Picture& picture, const PlacedKnee& placed) {
  const Box& plot = picture.plot();
  const double x = std::lerp(plot.left, plot.right, placed.x / 100);
  picture.line({x, plot.top}, {x, plot.bottom}, Picture::kGrey, R"(stroke-dasharray="3 3")");
  if (placed.line == 0) return;
  const std::string& words = placed.knee->label;
  const double least_end = plot.left + (Picture::kFontSize * width_in_ems(words));
  picture.text({std::max(x - 4, least_end), plot.top + (14 * placed.line)}, words, "end",
               Picture::kBlack);
}

void draw_lines_of_text(Picture& picture, Spot corner, const std::vector<std::string>& lines,
                        std::string_view anchor = "start") {
  for (const std::string& words : lines) {
    corner.y += kSmallLine;
    picture.text({corner.x, corner.y - 3}, words, anchor, Picture::kBlack);
  }
}

void draw_leader(Picture& picture, const Segment& leader) {
  picture.line(leader.from, leader.to, Picture::kGrey, R"(stroke-width="0.6")");
}

Segment line_of(const Picture& picture, const Roof& roof) {
  return {picture.spot_of(roof.left.x, roof.left.y), picture.spot_of(roof.right.x, roof.right.y)};
}

bool is_level(const Roof& roof) { return roof.left.y == roof.right.y; }

void name_level_roofs(Picture& picture, const Roofline& roofline) {
  constexpr double kLeader = 14;
  constexpr double kGap = 3;
  std::vector<Spot> ends;
  std::vector<std::vector<std::string>> names;
  std::vector<double> tops;
  std::vector<double> heights;
  for (const Roof& roof : roofline.roofs) {
    if (!is_level(roof)) continue;
    const double width = kRoofMargin - kLeader - kGap;
    std::vector<std::string> lines = wrap_words(roof.name + " " + roof.figure, width, kSmallFont);
    if (lines.size() > 1) {
      lines = wrap_words(roof.name, width, kSmallFont);
      lines.push_back(roof.figure);
    }
    ends.push_back(line_of(picture, roof).to);
    heights.push_back((kSmallLine * static_cast<double>(lines.size())) + kGap);
    tops.push_back(ends.back().y - (kSmallLine / 2));
    names.push_back(std::move(lines));
  }
  tops = stack_blocks(tops, heights, picture.plot().top - kSmallLine, picture.plot().bottom);
  for (size_t i = 0; i < names.size(); ++i) {
    draw_leader(picture, {ends[i], {ends[i].x + kLeader, tops[i] + (kSmallLine / 2)}});
    draw_lines_of_text(picture, {ends[i].x + kLeader + kGap, tops[i]}, names[i]);
  }
}

/// Points that lie on one another share a label.
struct Label {
  Spot at;
  std::vector<std::string> names;
  std::string about;  ///< The texts of its points, for the page's filter.
};

std::vector<Label> labels_of(const Picture& picture, const Roofline& roofline) {
  constexpr double kSamePlace = 7;
  std::vector<Label> labels;
  for (const Series& series : roofline.series) {
    for (const Point& point : series.points) {
      if (point.name.empty()) continue;
      const Spot at = picture.spot_of(point.x, point.y);
      const auto near = std::ranges::find_if(labels, [&](const Label& label) {
        return std::hypot(label.at.x - at.x, label.at.y - at.y) < kSamePlace;
      });
      Label& label = near == labels.end() ? labels.emplace_back(Label{at}) : *near;
      if (std::ranges::count(label.names, point.name) == 0) label.names.push_back(point.name);
      label.about += escape_html(point.text) + "\n";
    }
  }
  // The largest are the hardest to place.
  std::ranges::sort(labels, std::greater{},
                    [](const Label& label) { return std::pair(label.names.size(), label.at.x); });
  return labels;
}

/// A name is never broken, but a list of them is.
std::vector<std::string> lines_of(const Label& label) {
  constexpr double kWidest = 120;
  std::vector<std::string> lines;
  for (const std::string& name : label.names) {
    if (!lines.empty()) lines.back() += ",";
    if (lines.empty() || kSmallFont * width_in_ems(lines.back() + name) > kWidest) {
      lines.push_back(name);
    } else {
      lines.back() += " " + name;
    }
  }
  return lines;
}

WantedLabel room_for(const Label& label) {
  const std::vector<std::string> lines = lines_of(label);
  double width = 0;
  for (const std::string& line : lines) width = std::max(width, kSmallFont * width_in_ems(line));
  return {label.at, width + 2, kSmallLine * static_cast<double>(lines.size())};
}

void draw_label(Picture& picture, const Label& label, const PlacedLabel& placed) {
  const Box& box = placed.box;
  picture.add_markup(label.about.empty() ? "<g>\n"
                                         : fmt::format("<g data-about=\"{}\">\n", label.about));
  draw_leader(picture, placed.leader);
  // The width is an estimate, so the words keep to the side that has the leader.
  const bool is_to_the_left = (box.left + box.right) / 2 < label.at.x - 1;
  draw_lines_of_text(picture, {is_to_the_left ? box.right - 2 : box.left + 2, box.top},
                     lines_of(label), is_to_the_left ? "end" : "start");
  picture.add_markup("</g>\n");
}

void draw_names(Picture& picture, const Roofline& roofline) {
  constexpr double kAlongSlope = 0.85;
  Obstacles obstacles{picture.plot()};
  std::vector<Label> labels = labels_of(picture, roofline);
  for (const Roof& roof : roofline.roofs) {
    const auto [from, to] = obstacles.lines.emplace_back(line_of(picture, roof));
    if (is_level(roof)) continue;
    labels.push_back({{std::lerp(from.x, to.x, kAlongSlope), std::lerp(from.y, to.y, kAlongSlope)},
                      {roof.name + " " + roof.figure}});
  }
  for (const Series& series : roofline.series) {
    for (const Point& point : series.points)
      obstacles.dots.push_back(box_around(picture.spot_of(point.x, point.y), kRingRadius + 1));
  }
  std::vector<WantedLabel> wanted(labels.size());
  std::ranges::transform(labels, wanted.begin(), room_for);
  const std::vector<std::optional<PlacedLabel>> places = place_labels(wanted, obstacles);
  picture.add_markup(fmt::format("<g font-size=\"{}\">\n", kSmallFont));
  name_level_roofs(picture, roofline);
  for (size_t i = 0; i < labels.size(); ++i) {
    if (const auto& placed = places[i]) draw_label(picture, labels[i], *placed);
  }
  picture.add_markup("</g>\n");
}

}  // namespace

std::string draw_svg(const Chart& chart, Width width) {
  Picture picture(chart.x, chart.y, width == Width::page ? 760 : 420);
  picture.add_caption(chart.subject);
  picture.add_caption(chart.series_title);
  for (const Series& series : chart.series) picture.add_to_legend(series, true);
  picture.draw_axes(width == Width::page ? 220 : 170, 36);
  // Backwards, so that ours lie on top.
  for (const Series& series : std::views::reverse(chart.series)) {
    picture.draw_curve(series);
    // Many rings would fill the gaps between the dashes.
    constexpr size_t kMostRings = 12;
    if (series.pen.colour != kInk && (!series.pen.is_hollow || series.points.size() <= kMostRings))
      picture.draw_points(series, radius_of_dots(series));
  }
  for (const PlacedKnee& knee : place_knees(chart)) draw_knee(picture, knee);
  return picture.finish();
}

std::string draw_svg(const Roofline& roofline) {
  constexpr size_t kFewPoints = 40;
  Picture picture(roofline.x, roofline.y, 940);
  size_t points = 0;
  for (const Series& series : roofline.series) {
    picture.add_to_legend(series, false);
    points += series.points.size();
  }
  picture.draw_axes(points > kFewPoints ? 600 : 400, kRoofMargin);
  for (const Roof& roof : roofline.roofs) {
    const auto [from, to] = line_of(picture, roof);
    picture.line(from, to, Picture::kBlack, R"(stroke-width="1.25")");
  }
  draw_names(picture, roofline);
  for (const Series& series : std::views::reverse(roofline.series)) {
    picture.draw_points(series, series.pen.is_hollow ? kRingRadius : kDotRadius, true);
  }
  return picture.finish();
}

}  // namespace warpgauge::report
