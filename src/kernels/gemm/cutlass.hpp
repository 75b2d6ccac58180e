#pragma once

#include "kernels/gemm/convolution.hpp"
#include "kernels/gemm/product.hpp"

namespace warpgauge::gemm {

// Each gives the kernels that can take the case on the current GPU, as candidates. If there is
// none, it throws an unsupported error with the rule that the case breaks.

Kernel cutlass_kernel(const Product& product);
Kernel cutlass_kernel(const Convolution& convolution);

}  // namespace warpgauge::gemm
