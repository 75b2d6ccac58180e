#pragma once

// Finds room for the names of points, so that none covers another name or a point.

#include <optional>
#include <vector>

namespace warpgauge::report {

struct Spot {
  double x = 0;
  double y = 0;  ///< Downwards.
};

struct Segment {
  Spot from;
  Spot to;
};

struct Box {
  double left = 0;
  double top = 0;
  double right = 0;
  double bottom = 0;
};

struct WantedLabel {
  Spot point;
  double width = 0;
  double height = 0;
};

struct PlacedLabel {
  Box box;
  Segment leader;  ///< From its point to the edge of the box.
};

/// No label leaves the bounds or covers a dot. One covers a line only if other room is far away.
struct Obstacles {
  Box bounds;
  std::vector<Box> dots;
  std::vector<Segment> lines;
};

Box box_around(Spot dot, double radius);

/// In the order of `wanted`, with nothing for a label that finds no room.
std::vector<std::optional<PlacedLabel>> place_labels(const std::vector<WantedLabel>& wanted,
                                                     const Obstacles& obstacles);

/// Moves the tops of blocks until they stand one under another, between `least` and `most`.
std::vector<double> stack_blocks(std::vector<double> tops, const std::vector<double>& heights,
                                 double least, double most);

}  // namespace warpgauge::report
