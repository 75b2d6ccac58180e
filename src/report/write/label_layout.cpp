#include "report/write/label_layout.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

namespace warpgauge::report {
namespace {

Box grown(const Box& box, double by) {
  return {box.left - by, box.top - by, box.right + by, box.bottom + by};
}

bool meet(const Box& a, const Box& b) {
  return a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
}

/// Its sign tells on which side of `line` the spot lies.
double side_of(const Segment& line, Spot spot) {
  return ((line.to.x - line.from.x) * (spot.y - line.from.y)) -
         ((line.to.y - line.from.y) * (spot.x - line.from.x));
}

bool meet(const Segment& a, const Segment& b) {
  return side_of(a, b.from) * side_of(a, b.to) < 0 && side_of(b, a.from) * side_of(b, a.to) < 0;
}

bool meet(const Segment& line, const Box& box) {
  const auto& [from, to] = line;
  if (!meet(box, Box{std::min(from.x, to.x), std::min(from.y, to.y), std::max(from.x, to.x),
                     std::max(from.y, to.y)})) {
    return false;
  }
  const auto [least, greatest] =
      std::minmax({side_of(line, {box.left, box.top}), side_of(line, {box.right, box.top}),
                   side_of(line, {box.left, box.bottom}), side_of(line, {box.right, box.bottom})});
  return least < 0 && greatest > 0;
}

PlacedLabel label_at(const WantedLabel& wanted, double angle, double distance) {
  const auto& [point, width, height] = wanted;
  const Spot way{std::cos(angle), std::sin(angle)};
  const Spot end{point.x + (distance * way.x), point.y + (distance * way.y)};
  // A leader that is not upright ends at a side of the box, where its words start or end.
  const double left = end.x - (width * (1 - std::clamp(4 * way.x, -1.0, 1.0)) / 2);
  const double top = end.y - (height * (1 - way.y) / 2);
  return {{left, top, left + width, top + height}, {point, end}};
}

bool is_free(const PlacedLabel& label, const Obstacles& obstacles,
             const std::vector<PlacedLabel>& others) {
  constexpr double kGap = 2;
  const Box& box = label.box;
  const Box& bounds = obstacles.bounds;
  const auto is_in_the_way = [&](const PlacedLabel& other) {
    return meet(grown(box, kGap), other.box) || meet(other.leader, box) ||
           meet(label.leader, other.box);
  };
  return box.left >= bounds.left && box.right <= bounds.right && box.top >= bounds.top &&
         box.bottom <= bounds.bottom && std::ranges::none_of(others, is_in_the_way) &&
         std::ranges::none_of(obstacles.dots, [&](const Box& dot) { return meet(dot, box); });
}

/// How much it would confuse, as the length of leader that is worth spending to prevent that.
double clutter_of(const PlacedLabel& label, const Obstacles& obstacles,
                  const std::vector<PlacedLabel>& others) {
  constexpr double kOnLine = 150;
  constexpr double kCrossing = 50;
  constexpr double kThroughDot = 6;
  double clutter = 0;
  for (const Segment& line : obstacles.lines) clutter += meet(line, label.box) ? kOnLine : 0;
  for (const PlacedLabel& other : others)
    clutter += meet(other.leader, label.leader) ? kCrossing : 0;
  for (const Box& dot : obstacles.dots) clutter += meet(label.leader, dot) ? kThroughDot : 0;
  return clutter;
}

/// The cost of a label that finds no room.
constexpr double kLost = 1e4;

/// The nearest free room, and its cost.
std::pair<std::optional<PlacedLabel>, double> place(const WantedLabel& wanted,
                                                    const Obstacles& obstacles,
                                                    const std::vector<PlacedLabel>& others) {
  constexpr int kDirections = 24;
  constexpr int kStep = 8;
  constexpr int kFarthest = 240;
  std::optional<PlacedLabel> best;
  double least_cost = kLost;
  for (int distance = kStep; distance <= kFarthest && distance < least_cost; distance += kStep) {
    for (int turn = 0; turn < kDirections; ++turn) {
      const PlacedLabel label =
          label_at(wanted, 2 * std::numbers::pi * turn / kDirections, distance);
      if (!is_free(label, obstacles, others)) continue;
      if (const double cost = distance + clutter_of(label, obstacles, others); cost < least_cost) {
        least_cost = cost;
        best = label;
      }
    }
  }
  return {best, least_cost};
}

}  // namespace

Box box_around(Spot dot, double radius) { return grown({dot.x, dot.y, dot.x, dot.y}, radius); }

std::vector<std::optional<PlacedLabel>> place_labels(const std::vector<WantedLabel>& wanted,
                                                     const Obstacles& obstacles) {
  // An early label may wall a later one in, so each round starts with the worst of the last.
  constexpr size_t kMostPlacements = 600;
  std::vector<size_t> order(wanted.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<std::optional<PlacedLabel>> best;
  double least_total = HUGE_VAL;
  for (size_t round = 0; round < wanted.size() && round * wanted.size() < kMostPlacements;
       ++round) {
    std::vector<std::optional<PlacedLabel>> labels(wanted.size());
    std::vector<PlacedLabel> taken;
    std::vector<double> costs;
    for (const size_t i : order) {
      const auto [label, cost] = place(wanted[i], obstacles, taken);
      if (label) taken.push_back(*label);
      labels[i] = label;
      costs.push_back(cost);
    }
    if (const double total = std::inner_product(costs.begin(), costs.end(), costs.begin(), 0.0);
        total < least_total) {
      least_total = total;
      best = std::move(labels);
    }
    const auto worst = order.begin() + (std::ranges::max_element(costs) - costs.begin());
    std::rotate(order.begin(), worst, worst + 1);
  }
  return best;
}

std::vector<double> stack_blocks(std::vector<double> tops, const std::vector<double>& heights,
                                 double least, double most) {
  for (size_t i = tops.size(); i-- > 0;) most = tops[i] = std::min(tops[i], most - heights[i]);
  for (size_t i = 0; i < tops.size(); ++i) {
    tops[i] = std::max(tops[i], least);
    least = tops[i] + heights[i];
  }
  return tops;
}

}  // namespace warpgauge::report
