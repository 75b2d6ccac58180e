#pragma once

#include "kernels/gemm/product.hpp"

namespace warpgauge::gemm {

/// Our own GEMM, for fp16, bf16 and fp8 on sm_90a. It needs no GPU until it is launched. Throws an
/// unsupported error with the rule that the case breaks.
Kernel hopper_kernel(const Product& product);

}  // namespace warpgauge::gemm
