#include "report/write/chart_layout.hpp"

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

double radius_of_dots(const Series& series) {
  constexpr size_t kFewPoints = 24;
  return series.points.size() > kFewPoints ? 1.5 : 2.5;
}

std::string axis_caption(const Axis& axis) {
  return axis.logarithmic ? axis.title + tr(", ") + tr("log scale") : axis.title;
}

std::string describe_plot(const Axis& x, const Axis& y) {
  return tr("{} against {}", y.title, x.title);
}

}  // namespace warpgauge::report
