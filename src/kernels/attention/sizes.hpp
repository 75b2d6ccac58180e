#pragma once

#include "measure/spec/benchmark.hpp"

namespace warpgauge::attention {

Sizes prefill_sizes();
Sizes decode_sizes();

}  // namespace warpgauge::attention
