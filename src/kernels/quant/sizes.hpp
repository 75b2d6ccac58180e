#pragma once

#include "measure/spec/benchmark.hpp"

namespace warpgauge::quant {

/// A model gives a case for each shape of matrix and for a whole token: in every format, or in
/// those of its GGUF file. Its tokens are the batch, so more than 8 give none.
Sizes chain_sizes();

}  // namespace warpgauge::quant
