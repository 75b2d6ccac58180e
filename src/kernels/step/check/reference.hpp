#pragma once

#include "kernels/step/step.hpp"

namespace warpgauge::step {

/// Of kLogits, kStates or a cache.
Accuracy accuracy_of(const Step& step, int output);

Reference step_reference(const Step& step);

}  // namespace warpgauge::step
