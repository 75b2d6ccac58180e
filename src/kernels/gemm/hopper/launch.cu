#include "core/numbers.hpp"
#include "gpu/device/launch.cuh"
#include "gpu/host/clusters.hpp"
#include "gpu/host/tensor_map.hpp"
#include "kernels/gemm/hopper/hopper.hpp"
#include "kernels/gemm/hopper/kernel.cuh"

namespace warpgauge::gemm {
namespace {

using namespace hopper;
using Entry = void (*)(Arguments);

template <class T, int kColumns>
Entry kernel_in_layout(const Product& product) {
  if constexpr (sizeof(T) == 1) {
    return product.accumulator == AccumulatorType::promoted
               ? gemm_kernel<Form<T, kColumns, false, false, true>>
               : gemm_kernel<Form<T, kColumns>>;
  } else if (product.a_is_transposed) {
    return product.b_is_transposed ? gemm_kernel<Form<T, kColumns, true, false>>
                                   : gemm_kernel<Form<T, kColumns, true, true>>;
  } else {
    return product.b_is_transposed ? gemm_kernel<Form<T, kColumns>>
                                   : gemm_kernel<Form<T, kColumns, false, true>>;
  }
}

template <class T>
Entry kernel_of_width(const Product& product, int columns) {
  if (columns == 256) return kernel_in_layout<T, 256>(product);
  if (columns == 192) return kernel_in_layout<T, 192>(product);
  return columns == 128 ? kernel_in_layout<T, 128>(product) : kernel_in_layout<T, 64>(product);
}

Entry kernel_for(const Product& product, int columns) {
  if (product.dtype == DType::fp8) return kernel_of_width<__nv_fp8_e4m3>(product, columns);
  return product.dtype == DType::fp16 ? kernel_of_width<__half>(product, columns)
                                      : kernel_of_width<__nv_bfloat16>(product, columns);
}

CUtensorMap map_of(const Tensor& tensor, int64_t batch, int box_rows) {
  if (!is_vector_aligned(tensor.data))
    throw unsupported_error("TMA needs A, B and C to start at multiples of 16 bytes");
  const int64_t size_bytes = size_of(tensor.dtype);
  return tiled_map(
      {tensor.data,
       size_bytes == 1 ? CU_TENSOR_MAP_DATA_TYPE_UINT8 : CU_TENSOR_MAP_DATA_TYPE_UINT16,
       tensor.rows() / batch, tensor.width(), tensor.width() * size_bytes, batch},
      box_rows, wgmma::kSwizzleBytes / size_bytes, CU_TENSOR_MAP_SWIZZLE_128B);
}

void launch_product(const Product& product, const Call& call) {
  const GpuLimits& gpu = current_gpu();
  if (!gpu.has_wgmma) throw unsupported_error("our kernel needs wgmma, which only sm_90a has");
  const Plan plan = plan_product(product, gpu.sms, call.context.clusters ? largest_cluster() : 1);
  const bool is_short = product.m <= kBoxRows;
  const int a_rows = is_short && !product.a_is_transposed ? static_cast<int>(product.m) : kBoxRows;
  const Arguments arguments{.a = map_of(call.inputs[0], product.batch, a_rows),
                            .b = map_of(call.inputs[1], product.batch, kBoxRows),
                            .c = map_of(call.outputs[0], product.batch, kWarpRows),
                            .old_c = call.outputs[0].data,
                            .plan = plan,
                            .m = static_cast<int>(product.m),
                            .n = static_cast<int>(product.n),
                            .a_bytes = (is_short ? 1 : kGroups) * a_rows * kStageRowBytes,
                            .alpha = static_cast<float>(product.alpha),
                            .beta = static_cast<float>(product.beta)};
  launch(kernel_for(product, plan.tile_columns),
         {plan.blocks, kThreads, plan.cluster * plan.splits, sizeof(Shared)}, call.context,
         arguments);
}

}  // namespace

Kernel hopper_kernel(const Product& product) {
  require_support(product);
  return {[product](const Call& call) { launch_product(product, call); }};
}

}  // namespace warpgauge::gemm
