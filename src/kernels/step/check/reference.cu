#include "kernels/step/check/reference.hpp"

#include "kernels/step/check/exact.hpp"

namespace warpgauge::step {

Accuracy accuracy_of(const Step& /*step*/, int /*output*/) { return {.roundings = 2}; }

Reference step_reference(const Step& step) { return exact_reference(step); }

}  // namespace warpgauge::step
