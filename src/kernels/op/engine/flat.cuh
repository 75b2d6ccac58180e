#pragma once

// The engine for operators over contiguous tensors, in which output i is a function of each input
// i.

#include <algorithm>
#include <cuda/std/tuple>

#include "core/numbers.hpp"
#include "gpu/device/launch.cuh"
#include "gpu/device/pack.cuh"
#include "gpu/device/ptx.cuh"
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

/// Each thread maps kChunks chunks of kCount elements, and there is at least one chunk. The last
/// few elements go one at a time.
template <int kCount, int kChunks, class Function, class Out, class... In>
__global__ void __launch_bounds__(kMostTileThreads)
    elementwise_kernel(const Function function, int64_t count, Out* out, const In*... in) {
  Prologue prologue;
  if constexpr (sizeof...(In) == 0) Prologue::pin_first_step();
  const auto chunks = static_cast<int64_t>(static_cast<uint64_t>(count) / kCount);
  const int64_t first = int64_t{blockIdx.x} * blockDim.x * kChunks + threadIdx.x;
  const auto start_of = [&](int c) {
    return min(first + int64_t{c} * blockDim.x, chunks - 1) * kCount;
  };
  (prologue.needs(out + start_of(0)), ..., prologue.needs(in + start_of(0)));
  prologue.wait();
  cuda::std::tuple<Pack<In, kCount>...> loaded[kChunks];
  unrolled<kChunks>([&](int c) { loaded[c] = {load_pack<kCount>(in + start_of(c))...}; });
  unrolled<kChunks>([&](int c) {
    const auto map = [&](const auto&... packs) {
      return make_pack<Out, kCount>(
          [&](int i) { return apply_at(function, start_of(c) + i, packs[i]...); });
    };
    store_pack(out + start_of(c), cuda::std::apply(map, loaded[c]),
               first + int64_t{c} * blockDim.x < chunks);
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
  const bool aligned = count >= kPer && (is_vector_aligned(out) && ... && is_vector_aligned(in));
  const TilePlan plan = plan_flat({1, round_up(count, kPer), kPer,
                                   aligned ? Access::aligned : Access::scalar, current_gpu().sms},
                                  sizeof...(In) > 0);
  const auto run = [&](auto kernel, int64_t per_thread) {
    const Grid grid{ceil_div(count, plan.threads * per_thread), dim3(plan.threads)};
    launch(kernel, grid, context, function, count, out, in...);
  };
  if (!aligned) {
    run(elementwise_kernel<1, kScalarTileChunks, Function, Out, In...>, kScalarTileChunks);
  } else if (plan.halves_vectors) {
    run(elementwise_kernel<kPer / 2, 1, Function, Out, In...>, kPer / 2);
  } else {
    constexpr int kChunks = sizeof...(In) > 0 ? 1 : kWriteOnlyChunks;
    plan.chunks > 1 ? run(elementwise_kernel<kPer, kChunks, Function, Out, In...>, kPer * kChunks)
                    : run(elementwise_kernel<kPer, 1, Function, Out, In...>, kPer);
  }
}

}  // namespace warpgauge::op
