// C = alpha A B + beta C, in fp16, bf16 and fp8.

#include "core/numbers.hpp"
#include "kernels/gemm/hopper/dense.cuh"
#include "kernels/gemm/hopper/hopper.hpp"

namespace warpgauge::gemm {
namespace {

using namespace hopper;

template <class T, Math kMath, Orientation kWay>
void launch_usual_width(const DenseCall& dense) {
  launch_of_width<T, kMath, kWay, 64, 128, 192, 256>(dense);
}

template <class T>
void launch_16_bits(const Product& product, const DenseCall& dense) {
  using enum Orientation;
  constexpr Math kDirect = Math::direct;
  if (dense.task.is_16_bit_nt)
    return launch_of_width<T, kDirect, along_k, 64, 96, 128, 160, 192, 224, 256>(dense);
  if (!product.a_is_transposed) return launch_usual_width<T, kDirect, b_along_n>(dense);
  if (product.b_is_transposed) return launch_usual_width<T, kDirect, a_along_m>(dense);
  launch_usual_width<T, kDirect, both_across>(dense);
}

void launch_product(const Product& product, const DenseCall& dense) {
  if (product.dtype == DType::bf16) return launch_16_bits<__nv_bfloat16>(product, dense);
  if (product.dtype == DType::fp16) return launch_16_bits<__half>(product, dense);
  if (dense.task.math == Math::promoted)
    return launch_usual_width<__nv_fp8_e4m3, Math::promoted, Orientation::along_k>(dense);
  launch_usual_width<__nv_fp8_e4m3, Math::direct, Orientation::along_k>(dense);
}

void require_support(const Product& product) {
  const DType dtype = product.dtype;
  if (dtype != DType::fp16 && dtype != DType::bf16 && dtype != DType::fp8)
    throw unsupported_error("our kernel takes fp16, bf16 and fp8");
  if (product.on_cuda_cores) throw unsupported_error("our kernel is for the tensor cores");
  if (product.accumulator == AccumulatorType::fp16)
    throw unsupported_error("our kernel accumulates in fp32");
  if (dtype == DType::fp8 && product.layout() != "nt")
    throw unsupported_error("wgmma takes fp8 only in layout nt");
  product.require_alignment("TMA", 16, 16);
}

}  // namespace

Kernel hopper_kernel(const Product& product) {
  require_support(product);
  const Task task{
      .math = product.accumulator == AccumulatorType::promoted ? Math::promoted : Math::direct,
      .m = product.m,
      .n = product.n,
      .steps = ceil_div(product.k * size_of(product.dtype), kRowBytes),
      .batch = product.batch,
      .is_16_bit_nt = product.dtype != DType::fp8 && product.layout() == "nt"};
  return planned_kernel(task, [=](const Plan& plan, const Call& call) {
    launch_product(product, {plan,
                             task,
                             call,
                             call.inputs[0],
                             call.inputs[1],
                             {},
                             static_cast<float>(product.alpha),
                             static_cast<float>(product.beta)});
  });
}

}  // namespace warpgauge::gemm
