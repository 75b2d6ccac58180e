#pragma once

// The schedule and the epilogues of a grouped GEMM, whose tiles are listed in GPU memory.

#include "kernels/gemm/hopper/kernel.cuh"
#include "kernels/gemm/hopper/routing.hpp"
#include "kernels/op/math.cuh"

namespace warpgauge::gemm::hopper {

/// The tiles of an expert follow one another, so its weights are read from DRAM once.
struct GroupedSchedule {
  static constexpr bool kIsInMemory = true;

  const RowTile* tiles;
  unsigned most_tiles;
  unsigned across;
  int tile_columns;  ///< Of the output.
  int steps;

  static constexpr int cluster() { return 1; }
  static constexpr bool is_split() { return false; }
  static constexpr bool is_last(int /*turn*/) { return false; }
  static constexpr bool add_parts(const auto&... /*none*/) { return true; }
  __device__ static Rank rank() { return {}; }

  [[nodiscard]] __device__ Work work(int turn) const {
    const unsigned index = blockIdx.x + turn * gridDim.x;
    if (index / across >= most_tiles) return {};
    const RowTile tile = tiles[index / across];
    return {tile.row,
            static_cast<int>(index % across) * tile_columns,
            tile.rows,
            0,
            tile.expert,
            0,
            tile.rows > 0 ? steps : 0};
  }
};

struct SortedRows {
  CUtensorMap map;
};

template <class F>
struct PlainOutput : BoxedOutput<F> {
  using Arguments = SortedRows;
  __device__ PlainOutput(const SortedRows& to, Shared<F>& shared, int warp)
      : BoxedOutput<F>(to.map, shared, warp) {}
};

/// The first box of B is from the gate's weights and the second from the same rows of up, so a
/// thread has both values of an element.
template <class F>
struct SwiGluOutput : BoxedOutput<F, F::kColumns / 2> {
  using Arguments = SortedRows;
  using Boxed = BoxedOutput<F, F::kColumns / 2>;
  __device__ SwiGluOutput(const SortedRows& to, Shared<F>& shared, int warp)
      : Boxed(to.map, shared, warp) {}

  __device__ __forceinline__ void finish(const Work& work, const Accumulators<F>& values) {
    constexpr int kCount = F::kColumns / 4;
    float gated[kCount];
    unrolled<kCount>(
        [&](int i) { gated[i] = values[i] * op::sigmoid(values[i]) * values[kCount + i]; });
    Boxed::finish(work, gated);
  }
};

}  // namespace warpgauge::gemm::hopper
