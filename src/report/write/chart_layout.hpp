#pragma once

// Where the parts of a chart go, in percent of its plot from the top left corner.

#include <vector>

#include "report/document/document.hpp"

namespace warpgauge::report {

inline double across(const Axis& axis, double x) { return 100 * axis.place(x); }
inline double down(const Axis& axis, double y) { return 100 * (1 - axis.place(y)); }

struct PlacedKnee {
  const Knee* knee = nullptr;
  double x = 0;
  int line = 0;  ///< Of its label, from 1 at the top. 0 if its neighbour has the same label.
};

std::vector<PlacedKnee> place_knees(const Chart& chart);

/// In pixels. Those of a long curve are small, so that they leave its line in view.
double radius_of_dots(const Series& series);

/// With a word on its scale if that is logarithmic.
std::string axis_caption(const Axis& axis);

/// "latency (cycles) against size", for a reader who cannot see it.
std::string describe_plot(const Axis& x, const Axis& y);

}  // namespace warpgauge::report
