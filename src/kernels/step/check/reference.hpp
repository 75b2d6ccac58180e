#pragma once

// The check of a step, in fp64. Each half of a layer starts from the implementation's own state,
// cache and choice of experts, which are themselves checked. So rounding does not build up over the
// layers, and a near tie in routing does not matter.

#include <cstdint>

#include "kernels/step/step.hpp"

namespace warpgauge::step {

/// Of kLogits, kStates or a cache.
Accuracy accuracy_of(const Step& step, int output);

/// The rows of each layer that are worked out: all of them, or a sample of 4 to 64.
int64_t checked_rows(const Step& step);

Reference step_reference(const Step& step);

}  // namespace warpgauge::step
