#include "kernels/gemm/cutlass.hpp"

#include "core/error.hpp"

namespace warpgauge::gemm {
namespace {

Error absent() { return unsupported_error("this build has no CUTLASS"); }

}  // namespace

Kernel cutlass_kernel(const Product& /*product*/) { throw absent(); }
Kernel cutlass_kernel(const Convolution& /*convolution*/) { throw absent(); }

}  // namespace warpgauge::gemm
