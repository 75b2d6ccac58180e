#pragma once

// The cases of a model: those of each kind of layer, and a skip that names any other attention.

#include <vector>

#include "measure/spec/benchmark.hpp"

namespace warpgauge::attention {

/// The step's tokens attend to its context and to one another.
std::vector<ModelRule> prefill_rules();

/// The cache holds the step's context, or without one its tokens, as after a prefill.
std::vector<ModelRule> decode_rules();

}  // namespace warpgauge::attention
