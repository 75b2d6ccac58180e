#pragma once

#include "kernels/step/step.hpp"

namespace warpgauge::step {

/// What holds in every row, with no tolerance: the first state is the embedding, everything is
/// written and finite, a decode changes the caches at its own position alone, a token's experts are
/// distinct, and the chosen token has the largest logit.
Reference exact_reference(const Step& step);

}  // namespace warpgauge::step
