#pragma once

// The engine for operators over contiguous tensors, in which output i is a function of each input
// i.

#include <algorithm>
#include <cuda/std/tuple>

#include "core/numbers.hpp"
#include "gpu/launch.cuh"
#include "gpu/pack.cuh"
#include "gpu/ptx.cuh"
#include "kernels/op/engine/plan.hpp"

namespace warpgauge::op {

/// A function with no inputs takes the element's number instead.
template <class Function, class... Values>
__device__ __forceinline__ auto apply_at(const Function& function, int64_t index,
                                         Values... values) {
  if constexpr (sizeof...(Values) == 0) {
    return function(index);
  } else {
    return function(values...);
  }
}

/// Each thread maps kChunks chunks of kCount elements. The last few elements go one at a time.
template <int kCount, int kChunks, class Function, class Out, class... In>
__global__ void __launch_bounds__(1024)
    elementwise_kernel(const Function function, const __grid_constant__ int64_t count, Out* out,
                       const In*... in) {
  const auto chunks = static_cast<int64_t>(static_cast<uint64_t>(count) / kCount);
  const int64_t first = int64_t{blockIdx.x} * blockDim.x * kChunks + threadIdx.x;
  cuda::std::tuple<Pack<In, kCount>...> loaded[kChunks];
  wait_for_earlier_kernels(count);
  unrolled<kChunks>([&](int c) {
    const int64_t chunk = first + c * blockDim.x;
    if (chunk < chunks) loaded[c] = {load_pack<kCount>(in + chunk * kCount)...};
  });
  unrolled<kChunks>([&](int c) {
    const int64_t chunk = first + c * blockDim.x;
    const auto map = [&](const auto&... packs) {
      return make_pack<Out, kCount>(
          [&](int i) { return apply_at(function, chunk * kCount + i, packs[i]...); });
    };
    if (chunk < chunks) store_pack(out + chunk * kCount, cuda::std::apply(map, loaded[c]));
  });
  if (const int64_t i = chunks * kCount + first; kCount > 1 && i < count) {
    store_pack(out + i, make_pack<Out, 1>([&](int) {
                 return apply_at(function, i, load_pack<1>(in + i)[0]...);
               }));
  }
}

/// `function` takes each floating-point input as a float. `out` may be one of the inputs.
template <class Function, class Out, class... In>
void launch_elementwise(const Function& function, int64_t count, const LaunchContext& context,
                        Out* out, const In*... in) {
  if (count == 0) return;
  constexpr int kPer = std::min({kPerVector<Out>, kPerVector<In>...});
  const bool aligned = (is_vector_aligned(out) && ... && is_vector_aligned(in));
  const TilePlan plan = plan_tiles({1, round_up(count, kPer), kPer,
                                    aligned ? Access::aligned : Access::scalar, current_gpu().sms});
  const auto run = [&](auto kernel, int64_t per_thread) {
    const Grid grid{ceil_div(count, plan.threads * per_thread), dim3(plan.threads)};
    launch(kernel, grid, context, function, count, out, in...);
  };
  if (!aligned) {
    run(elementwise_kernel<1, 8, Function, Out, In...>, 8);
  } else if (plan.chunks == 1) {
    run(elementwise_kernel<kPer, 1, Function, Out, In...>, kPer);
  } else if (plan.chunks == 2) {
    run(elementwise_kernel<kPer, 2, Function, Out, In...>, kPer * 2);
  } else {
    run(elementwise_kernel<kPer, 4, Function, Out, In...>, kPer * 4);
  }
}

}  // namespace warpgauge::op
