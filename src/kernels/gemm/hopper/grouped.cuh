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

/// For 4-bit weights. They are A, with each expert's rows after the last one's, and fill their
/// tiles.
struct TransposedSchedule : GroupedSchedule {
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): the kernel knows its type.
  [[nodiscard]] __device__ Work work(int turn) const {
    const Work plain = GroupedSchedule::work(turn);
    return {.row = plain.b_matrix * static_cast<int>(across) * kTileRows + plain.column,
            .column = plain.row,
            .rows = kTileRows,
            .matrix = plain.b_matrix,
            .steps = plain.steps,
            .columns = plain.rows};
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

/// C ends with the expert's last row, as far as a tile can tell.
template <class F>
struct TransposedPlainOutput : TransposedOutput<F> {
  using TransposedOutput<F>::TransposedOutput;

  __device__ __forceinline__ void finish(const Work& work, const Accumulators<F>& values) const {
    this->store(work.row - work.matrix * this->c_.n, work.column, work.column + work.columns,
                values);
  }
};

/// A thread's upper row is of the gate, and its lower row the same of up, so a warp has 8 columns
/// of C.
template <class F>
struct TransposedSwiGluOutput : TransposedOutput<F> {
  using TransposedOutput<F>::TransposedOutput;

  __device__ __forceinline__ void finish(const Work& work, const Accumulators<F>& values) const {
    using Out = typename F::Out;
    const Matrix& c = this->c_;
    const int lane = static_cast<int>(threadIdx.x % kWarpSize);
    const int column = work.row / 2 - work.matrix * c.n + this->warp_ * 8 + lane / 4;
    const int token = lane % 4 * 2;
    const int tokens = work.columns - token;
    const int64_t width = c.n;
    Out* first = static_cast<Out*>(c.data) + c.index_of(0, work.column + token, column);
    unrolled<F::kColumns / 8>([&](int i) {
      unrolled<2>([&](int e) {
        const float gate = values[4 * i + e];
        const Out gated(gate * op::sigmoid(gate) * values[4 * i + 2 + e]);
        store_if(8 * i + e < tokens, first + e * width, __bfloat16_as_ushort(gated));
      });
      first += 8 * width;
      asm volatile("" : "+l"(first));  // Or all these addresses are kept through the mainloop.
    });
  }
};

}  // namespace warpgauge::gemm::hopper
