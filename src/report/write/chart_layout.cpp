#include "report/write/chart_layout.hpp"

#include <cmath>

#include "report/document/language.hpp"

namespace warpgauge::report {

std::vector<PlacedKnee> place_knees(const Chart& chart) {
  constexpr double kNear = 12;  // Percent of the width, which a short label takes on a phone.
  constexpr int kLines = 4;
  std::vector<PlacedKnee> all;
  PlacedKnee labelled;
  for (const Knee& knee : chart.knees) {
    PlacedKnee& placed = all.emplace_back(PlacedKnee{&knee, across(chart.x, knee.x)});
    const bool near = labelled.knee != nullptr && placed.x - labelled.x < kNear;
    // Several series often find the same knee.
    if (near && labelled.knee->label == knee.label) continue;
    placed.line = near ? (labelled.line % kLines) + 1 : 1;
    labelled = placed;
  }
  return all;
}

std::vector<PlacedRoof> place_roofs(const Roofline& roofline) {
  constexpr double kNear = 2.5;  // Percent of the height, which a line of text takes.
  std::vector<PlacedRoof> all;
  double above = -kNear;
  for (const Series& roof : roofline.roofs) {
    const Point& left = roof.points.front();
    const Point& right = roof.points.back();
    PlacedRoof placed{&roof, across(roofline.x, left.x), down(roofline.y, left.y),
                      across(roofline.x, right.x), down(roofline.y, right.y)};
    const bool is_level = left.y == right.y;
    const double along = is_level ? 1 : 0.7;
    placed.name_x = std::lerp(placed.x1, placed.x2, along);
    placed.name_y = std::lerp(placed.y1, placed.y2, along);
    placed.name_drop_px = is_level && placed.y2 - above < kNear ? 13 : -5;
    if (is_level) above = placed.y2;
    all.push_back(placed);
  }
  return all;
}

bool is_tall(const Roofline& roofline) {
  constexpr size_t kFewRoofs = 4;
  return roofline.roofs.size() > kFewRoofs;
}

std::string axis_caption(const Axis& axis) {
  return axis.logarithmic ? axis.title + tr(", ") + tr("log scale") : axis.title;
}

std::string describe_plot(const Axis& x, const Axis& y) {
  return tr("{} against {}", y.title, x.title);
}

}  // namespace warpgauge::report
