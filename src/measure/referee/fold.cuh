#pragma once

// Loops over elements, written once for the host and the GPU.

#include <algorithm>
#include <cstdint>

#include "gpu/device/launch.cuh"
#include "gpu/device/types.cuh"
#include "measure/referee/place.hpp"

namespace warpgauge {

constexpr int kFoldThreads = 128;

template <class Body>
__global__ void for_each_kernel(int64_t count, Body body) {
  for (int64_t i = thread_in_grid(); i < count; i += threads_in_grid()) body(i);
}

template <class Total, class Body>
__global__ void __launch_bounds__(kFoldThreads)
    fold_kernel(int64_t count, Body body, Total* totals) {
  __shared__ alignas(Total) unsigned char bytes[kFoldThreads * sizeof(Total)];
  auto* shared = reinterpret_cast<Total*>(bytes);
  Total own;
  for (int64_t i = thread_in_grid(); i < count; i += threads_in_grid()) body(own, i);
  shared[threadIdx.x] = own;
  for (unsigned half = kFoldThreads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) shared[threadIdx.x].merge(shared[threadIdx.x + half]);
  }
  if (threadIdx.x == 0) totals[blockIdx.x] = shared[0];
}

/// Calls `body(i)` for each i below `count`. On the GPU it does not wait.
template <class Body>
void for_each_index(const Place& place, int64_t count, Body body) {
  if (place.on_gpu)
    return launch_in_order(for_each_kernel<Body>, striding_grid(count), place.stream, count, body);
  for (int64_t i = 0; i < count; ++i) body(i);
}

/// Calls `body(total, i)` for each i below `count`, joins the totals with their `merge`, and waits.
template <class Total, class Body>
Total fold(const Place& place, int64_t count, Body body) {
  Total total;
  if (!place.on_gpu) {
    for (int64_t i = 0; i < count; ++i) body(total, i);
    return total;
  }
  const auto blocks =
      std::min<int64_t>({(count + kFoldThreads - 1) / kFoldThreads, int64_t{8} * current_gpu().sms,
                         kTotalsBytes / static_cast<int64_t>(sizeof(Total))});
  auto* totals = reinterpret_cast<Total*>(totals_memory());
  launch_in_order(fold_kernel<Total, Body>, {blocks, kFoldThreads}, place.stream, count, body,
                  totals);
  place.wait();
  for (int64_t block = 0; block < blocks; ++block) total.merge(totals[block]);
  return total;
}

}  // namespace warpgauge
