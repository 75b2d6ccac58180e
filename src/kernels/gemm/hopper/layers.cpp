#include "kernels/gemm/layers.hpp"

namespace warpgauge::gemm {

Kernel block_scaled_kernel(const BlockScaled& /*product*/) {
  throw unsupported_error("we have no kernel for block-scaled fp8");
}

Kernel w4a16_kernel(const W4a16& /*product*/) {
  throw unsupported_error("we have no kernel for 4-bit weights");
}

Kernel experts_kernel(const Experts& /*layer*/) {
  throw unsupported_error("we have no kernel for experts");
}

}  // namespace warpgauge::gemm
