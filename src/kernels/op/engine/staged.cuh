#pragma once

// For many short unaligned rows that lie back to back. Together they are whole vectors, so a block
// moves a tile of them through shared memory, and there each thread works on rows of its own.

#include "core/numbers.hpp"
#include "gpu/device/launch.cuh"
#include "kernels/op/engine/cursor.cuh"
#include "kernels/op/engine/plan.hpp"

namespace warpgauge::op {

/// One element of a row in shared memory.
template <class T>
struct StagedCursor : Cursor<T, Access::scalar, uint32_t> {
  __device__ __forceinline__ void store(T* start, const Pack<T, 1>& chunk) const {
    start[this->column] = cuda::std::bit_cast<T>(chunk);
  }

  template <class Value>
  __device__ __forceinline__ void store_each(T* start, const Value& value) const {
    store(start, make_pack<T, 1>(value));
  }
};

/// An operator of rows.cuh that says when its Rows `x` and `y` are dense. It may index nothing else
/// by the cursor's row, which counts from the start of the tile.
template <class Op>
concept CanStage = requires(Op op) {
  op.is_dense(0);
} && !requires(Op op, StagedCursor<typename Op::Element> at) { op.store_early(at, op.load(at)); };

/// By the whole block. Both ends are aligned to a vector.
template <class T>
__device__ __forceinline__ void copy_tile(T* to, const T* from, unsigned count) {
  constexpr int kInFlight = 2;
  const unsigned vectors = count / kPerVector<T>;
  for (unsigned first = threadIdx.x; first < vectors; first += kInFlight * blockDim.x) {
    uint4 held[kInFlight];
    const auto index = [&](int i) { return first + i * blockDim.x; };
    unrolled<kInFlight>([&](int i) {
      if (index(i) < vectors) held[i] = reinterpret_cast<const uint4*>(from)[index(i)];
    });
    unrolled<kInFlight>([&](int i) {
      if (index(i) < vectors) reinterpret_cast<uint4*>(to)[index(i)] = held[i];
    });
  }
  if (const unsigned rest = vectors * kPerVector<T> + threadIdx.x; rest < count)
    to[rest] = from[rest];
}

/// A row has at most kColumns, and stays in registers.
template <class Op, int kColumns>
__global__ void __launch_bounds__(kStagedThreads)
    staged_kernel(const __grid_constant__ Op op, int64_t rows, unsigned width, unsigned tile_rows) {
  using T = typename Op::Element;
  extern __shared__ uint4 tile_memory[];
  T* tile = reinterpret_cast<T*>(tile_memory);
  Op in_tile = op;
  in_tile.x.data = in_tile.y.data = tile;
  const int64_t first = int64_t{blockIdx.x} * tile_rows;
  const auto own_rows = static_cast<unsigned>(min(rows - first, int64_t{tile_rows}));
  wait_for_earlier_kernels();
  copy_tile(tile, op.x[first], own_rows * width);
  __syncthreads();
  for (unsigned row = threadIdx.x; row < own_rows; row += blockDim.x) {
    const auto sweep = [&](const auto& action) {
      unrolled<kColumns>([&](unsigned c) {
        if (c < width) action(StagedCursor<T>{{row, c}}, c);
      });
    };
    decltype(op.load(StagedCursor<T>{})) loaded[kColumns];
    typename Op::Acc acc;
    sweep([&](auto at, unsigned c) { loaded[c] = in_tile.load(at); });
    sweep([&](auto at, unsigned c) { in_tile.fold(acc, at, loaded[c]); });
    const auto finished = in_tile.finish(acc);
    sweep([&](auto at, unsigned c) { in_tile.store(at, loaded[c], finished); });
  }
  __syncthreads();
  copy_tile(op.y[first], tile, own_rows * width);
}

template <class Op>
void launch_staged(const Op& op, int64_t rows, int64_t width, int tile_rows,
                   const LaunchContext& context) {
  const auto tile_bytes = static_cast<int>(tile_rows * width * sizeof(typename Op::Element));
  const auto kernel = width <= 4    ? staged_kernel<Op, 4>
                      : width <= 8  ? staged_kernel<Op, 8>
                      : width <= 16 ? staged_kernel<Op, 16>
                                    : staged_kernel<Op, kWidestStagedRow>;
  launch(kernel, {ceil_div(rows, tile_rows), kStagedThreads, 1, tile_bytes}, context, op, rows,
         static_cast<unsigned>(width), static_cast<unsigned>(tile_rows));
}

}  // namespace warpgauge::op
