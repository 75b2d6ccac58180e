// 4-bit weights times 16-bit activations.

#include "core/numbers.hpp"
#include "kernels/gemm/hopper/dense.cuh"
#include "kernels/gemm/hopper/repack.cuh"
#include "kernels/gemm/layers.hpp"

namespace warpgauge::gemm {
namespace {

using namespace hopper;

template <class T>
__global__ void repack_kernel(const Checkpoint from, std::byte* packed, int groups) {
  repack_stage<T>(from, blockIdx.x, packed, groups, [](int64_t row) { return row; });
}

}  // namespace

Kernel w4a16_kernel(const W4a16& product) {
  if (product.k % kPackedDepth != 0 || product.group % kSmallestGroup != 0)
    throw unsupported_error("our kernel needs K to be a multiple of 128, and the group one of 32");
  const Task task{Math::unpacked, product.m, product.n, product.k / kPackedDepth};
  const int groups = groups_in_stage(product.group);
  const int stage_bytes = packed_stage_bytes(groups);
  const int64_t stages = ceil_div(product.n, kTileRows) * task.steps;
  const auto repack = [=](const Call& call) {
    const Checkpoint from{product, call.inputs[1].as<const uint32_t>(), call.inputs[2].data,
                          call.inputs[3].as<const uint32_t>()};
    launch_in_order(
        product.dtype == DType::fp16 ? repack_kernel<__half> : repack_kernel<__nv_bfloat16>,
        {stages, kWarps * kWarpSize}, call.context.stream, from,
        static_cast<std::byte*>(call.context.prepared), groups);
  };
  const auto multiply = [=](const Plan& plan, const Call& call) {
    const DenseCall dense{plan,
                          task,
                          call,
                          call.inputs[0],
                          call.inputs[0],
                          {.packed = static_cast<const std::byte*>(call.context.prepared),
                           .packed_bytes = stage_bytes}};
    if (product.dtype == DType::fp16)
      return launch_of_width<__half, Math::unpacked, Orientation::along_k, 16, 32, 64, 128>(dense);
    launch_of_width<__nv_bfloat16, Math::unpacked, Orientation::along_k, 16, 32, 64, 128>(dense);
  };
  Kernel kernel = planned_kernel(task, multiply);
  kernel.preparation = {checked_mul(stages, stage_bytes), repack};
  return kernel;
}

}  // namespace warpgauge::gemm
