#pragma once

#include "kernels/quant/chain.hpp"

namespace warpgauge::quant {

Kernel naive_kernel(const Chain& chain);
Kernel warp_kernel(const Chain& chain);

/// Throws an unsupported error with the rule that the chain breaks.
Kernel ptx_kernel(const Chain& chain);

}  // namespace warpgauge::quant
