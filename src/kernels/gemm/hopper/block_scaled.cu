// fp8 with scales for blocks of 1 x 128 of A and 128 x 128 of B. A stage is one block deep.

#include "core/numbers.hpp"
#include "kernels/gemm/hopper/dense.cuh"
#include "kernels/gemm/layers.hpp"
#include "kernels/gemm/product.hpp"

namespace warpgauge::gemm {

Kernel block_scaled_kernel(const BlockScaled& product) {
  using namespace hopper;
  Product{.dtype = DType::fp8, .m = product.m, .n = product.n, .k = product.k}.require_alignment(
      "TMA", 16, 16);
  const Task task{Math::scaled, product.m, product.n, ceil_div(product.k, kScaleBlock)};
  return planned_kernel(task, [task](const Plan& plan, const Call& call) {
    const auto scales = [&](int input) {
      return Scales{call.inputs[input].as<const float>(),
                    static_cast<int>(call.inputs[input].rows())};
    };
    const DenseCall dense{plan,           task,
                          call,           call.inputs[0],
                          call.inputs[2], {.token_scales = scales(1), .weight_scales = scales(3)}};
    launch_of_width<__nv_fp8_e4m3, Math::scaled, Orientation::along_k, 64, 128, 192, 256>(dense);
  });
}

}  // namespace warpgauge::gemm
