#include "core/numbers.hpp"
#include "kernels/gemm/hopper/dense.cuh"

namespace warpgauge::gemm::hopper {
namespace {

template <class T>
__global__ void slice_sums_kernel(const __grid_constant__ Matrix c, int64_t count, int slices) {
  const int64_t index = thread_in_grid() * 4;
  wait_for_earlier_kernels();
  if (index >= count) return;
  float sums[4] = {};
#pragma unroll 16
  for (int slice = 0; slice < slices; ++slice) {
    const auto part = load_pack<4>(c.partials + slice * count + index);
    unrolled<4>([&](int e) { sums[e] += part[e]; });
  }
  c.update<T>(index, sums);
}

}  // namespace

void launch_slice_sums(const Matrix& c, DType dtype, int64_t count, int slices, const LaunchContext& context) {
  constexpr int kThreads = 128;
  launch(dtype == DType::fp16 ? slice_sums_kernel<__half> : slice_sums_kernel<__nv_bfloat16>, {ceil_div(count / 4, kThreads), kThreads}, context, c, count, slices);
}

}  // namespace warpgauge::gemm::hopper
