#pragma once

#include "kernels/step/step.hpp"

namespace warpgauge::step {

/// From resolved parameters. Throws an unsupported error that names a layer which has no kernel.
Problem step_problem(Phase phase, const Params& params);

}  // namespace warpgauge::step
