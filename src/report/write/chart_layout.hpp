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

/// A level roof has its name at its right end, and a sloping one over its upper part.
struct PlacedRoof {
  const Series* roof = nullptr;
  double x1 = 0;
  double y1 = 0;
  double x2 = 0;
  double y2 = 0;
  double name_x = 0;
  double name_y = 0;
  int name_drop_px = 0;  ///< The name goes below the line if the roof above leaves no room.
};

std::vector<PlacedRoof> place_roofs(const Roofline& roofline);

/// Whether it has so many roofs that their names need a higher plot.
bool is_tall(const Roofline& roofline);

/// With a word on its scale if that is logarithmic.
std::string axis_caption(const Axis& axis);

/// "latency (cycles) against size", for a reader who cannot see it.
std::string describe_plot(const Axis& x, const Axis& y);

}  // namespace warpgauge::report
