#pragma once

// What a router with random weights does, on average.

#include <cmath>

#include "kernels/step/step.hpp"

namespace warpgauge::step {

/// The share of a layer's experts that get no token.
inline double idle_share(const Step& step) {
  return std::pow(1 - static_cast<double>(step.top_k) / static_cast<double>(step.experts),
                  static_cast<double>(step.rows()));
}

/// A layer's experts that get a token.
inline double active_experts(const Step& step) {
  return (1 - idle_share(step)) * static_cast<double>(step.experts);
}

}  // namespace warpgauge::step
