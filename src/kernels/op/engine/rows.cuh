#pragma once

// The engine for operators that reduce each row. Such an operator has what tiles.cuh asks for, but
// for store(), and also:
//
//   using Acc = ...;                                 an accumulator, as in gpu/device/reduce.cuh
//   void fold(Acc&, Cursor at, Loaded) const;        takes a chunk in
//
// and then either, to write the row,
//
//   auto finish(Acc) const;                          what all chunks need, such as a scale
//   void store(Cursor at, Loaded, Finished) const;
//
// or, to write one result for the row,
//
//   void emit(int64_t row, Acc) const;
//
// An operator that writes something which does not depend on the reduction may also have
//
//   void store_early(Cursor at, Loaded) const;       which store() then leaves out
//
// One whose result depends only on the first of the best chunks may have
//
//   uint32_t rank(Loaded) const;                     so that a thread folds just that chunk

#include <bit>

#include "core/numbers.hpp"
#include "gpu/device/reduce.cuh"
#include "gpu/host/clusters.hpp"
#include "kernels/op/engine/cursor.cuh"
#include "kernels/op/engine/plan.hpp"
#include "kernels/op/engine/staged.cuh"

namespace warpgauge::op {

template <class Op>
concept StoresRows = requires { &Op::finish; };

template <class Op, class At, class Chunks>
__device__ __forceinline__ void store_early(const Op& op, const At& at, const Chunks& loaded) {
  if constexpr (requires { op.store_early(at, loaded); }) op.store_early(at, loaded);
}

template <class Op, class At, class Chunks, class Finished>
__device__ __forceinline__ void store_all(const Op& op, const At& at, const Chunks& loaded,
                                          const Finished& finished) {
  store_early(op, at, loaded);
  op.store(at, loaded, finished);
}

/// Merges each of `accs` over the threads along x, a power of two below a warp. It takes only the
/// steps that it needs, and pays for a branch on each.
template <class Acc, int kCount>
__device__ __forceinline__ void merge_over_few_lanes(Acc (&accs)[kCount]) {
#pragma unroll 1
  for (int distance = 1; distance < static_cast<int>(blockDim.x); distance *= 2) {
    unrolled<kCount>([&](int i) { accs[i].merge(shuffle_xor(accs[i], distance)); });
  }
}

/// Hides where a value came from. The compiler would otherwise keep the floats that fold() unpacked
/// for store(), in twice the registers.
template <class T>
__device__ __forceinline__ void keep_packed(T& value) {
  auto words = cuda::std::bit_cast<WordsOf<T>>(value);
  unrolled<sizeof(T) / 4>([&](int w) { asm volatile("" : "+r"(words[w])); });
  value = cuda::std::bit_cast<T>(words);
}

/// The first chunk of the highest rank, and which it is.
template <class Op, class Chunk, int kCount>
__device__ __forceinline__ cuda::std::pair<Chunk, int> first_best(const Op& op,
                                                                  const Chunk (&chunks)[kCount]) {
  cuda::std::pair<Chunk, int> best{chunks[0], 0};
  uint32_t highest = op.rank(chunks[0]);
  unrolled<kCount - 1>([&](int before) {
    const uint32_t rank = op.rank(chunks[before + 1]);
    if (rank > highest) best = {chunks[before + 1], before + 1};
    highest = max(highest, rank);
  });
  return best;
}

/// Reads each row once. Its team is the threads along x of one block, or of a cluster of them.
template <class Op, Access kAccess, int kChunks>
__global__ void __launch_bounds__(kMostRowThreads)
    resident_kernel(const __grid_constant__ Op op, int64_t rows, int64_t width, int cluster_shift) {
  using Acc = typename Op::Acc;
  Prologue prologue;
  const ClusterReduction<Acc> reduce_cluster(1 << cluster_shift);
  const int64_t row = int64_t{blockIdx.x >> cluster_shift} * blockDim.y + threadIdx.y;
  const int first = (blockIdx.x & ((1 << cluster_shift) - 1)) * blockDim.x * kChunks + threadIdx.x;
  const RowCut<typename Op::Element, kAccess> cut(op, min(row, rows - 1), width);
  const int count = row < rows ? static_cast<int>(cut.chunks()) : 0;
  const bool has_edge = row < rows && cut.has_edge(first);
  const auto for_each = [&](const auto& action) {
    unrolled<kChunks>([&](int c) {
      const int index = first + c * blockDim.x;
      if (index < count) action(cut.chunk(index), c);
    });
  };

  Loaded<Op, kAccess> chunks[kChunks];
  Loaded<Op, Access::scalar> edge{};
  prologue.fetch(op);
  prepare_load(prologue, op, cut.template chunk_or_last<int>(first));
  prologue.wait();
  if (has_edge) edge = op.load(cut.edge(first));
  unrolled<kChunks>(
      [&](int c) { chunks[c] = op.load(cut.template chunk_or_last<int>(first + c * blockDim.x)); });

  Acc acc;
  if constexpr (requires { op.rank(chunks[0]); }) {
    const auto [chunk, c] = first_best(op, chunks);
    op.fold(acc, cut.template chunk_or_last<int>(first + c * blockDim.x), chunk);
  } else {
    for_each([&](auto at, int c) { op.fold(acc, at, chunks[c]); });
  }
  if (has_edge) op.fold(acc, cut.edge(first), edge);
  acc = reduce_cluster(reduce_block_row(acc));

  if constexpr (StoresRows<Op>) {
    const auto finished = op.finish(acc);
    for_each([&](auto at, int c) {
      if constexpr (kChunks > 1) keep_packed(chunks[c]);
      store_all(op, at, chunks[c], finished);
    });
    if (has_edge) store_all(op, cut.edge(first), edge, finished);
  } else if (first == 0 && row < rows) {
    op.emit(row, acc);
  }
}

/// How far the team of a row reaches.
enum class Reach { few_lanes, warp, block };

/// For small cases. There each instruction between the load and the store shows in the time, so it
/// has no branch: the compiler then does the addresses before the wait, and the unpacking while
/// shuffles are under way.
template <class Op, Access kAccess, Reach kReach, int kChunks = 1>
__global__ void __launch_bounds__(kMostRowThreads)
    brief_kernel(const __grid_constant__ Op op, unsigned rows, unsigned chunks) {
  using At = Cursor<typename Op::Element, kAccess, uint32_t>;
  using Acc = typename Op::Acc;
  Prologue prologue;
  const unsigned row = kReach == Reach::block ? blockIdx.x : blockIdx.x * blockDim.y + threadIdx.y;
  const bool has_row = kReach == Reach::block || row < rows;
  const auto at = [&](int c) {
    const unsigned index = threadIdx.x + c * blockDim.x;
    return At{has_row ? row : rows - 1, min(index, chunks - 1) * At::kCount,
              has_row && index < chunks};
  };
  prologue.fetch(op);
  unrolled<kChunks>([&](int c) { prepare_load(prologue, op, at(c)); });
  prologue.wait();
  Loaded<Op, kAccess, uint32_t> loaded[kChunks];
  unrolled<kChunks>([&](int c) { loaded[c] = op.load(at(c)); });

  Acc acc[1];
  unrolled<kChunks>([&](int c) {
    Acc folded = acc[0];
    op.fold(folded, at(c), loaded[c]);
    acc[0] = c > 0 ? chosen(at(c).stores, folded, acc[0]) : folded;
    store_early(op, at(c), loaded[c]);
  });
  if (kChunks == 1 && !at(0).stores) acc[0] = {};
  if constexpr (kReach == Reach::few_lanes) merge_over_few_lanes(acc);
  if constexpr (kReach == Reach::warp) acc[0] = acc[0].across(static_cast<int>(blockDim.x));
  if constexpr (kReach == Reach::block) acc[0] = reduce_warps(acc[0]);
  if constexpr (StoresRows<Op>) {
    const auto finished = op.finish(acc[0]);
    unrolled<kChunks>([&](int c) { op.store(at(c), loaded[c], finished); });
  } else if (threadIdx.x == 0 && has_row) {
    op.emit(row, acc[0]);
  }
}

/// Part of a warp takes kRows short rows, since one would keep too few bytes in flight. There is at
/// least a block's worth of rows. The last block steps back to end on the last row, and skips those
/// that it repeats, so no row needs a bound of its own.
template <class Op, int kChunks, int kRows>
__global__ void __launch_bounds__(kMostRowThreads)
    narrow_kernel(const __grid_constant__ Op op, int64_t rows, unsigned width) {
  using At = Cursor<typename Op::Element, Access::scalar>;
  const int64_t rows_per_block = int64_t{kRows} * blockDim.y;
  const int64_t first_row = min(blockIdx.x * rows_per_block, rows - rows_per_block);
  const auto repeated = static_cast<unsigned>(blockIdx.x * rows_per_block - first_row);
  const auto row_of = [&](int r) { return first_row + threadIdx.y + int64_t{r} * blockDim.y; };
  const auto is_own = [&](int r) { return threadIdx.y + r * blockDim.y >= repeated; };
  const auto column_of = [&](int c) { return threadIdx.x + c * blockDim.x; };
  const auto at = [&](int r, int c) {
    return At{row_of(r), min(column_of(c), width - 1), is_own(r) && column_of(c) < width};
  };
  Loaded<Op, Access::scalar> loaded[kRows][kChunks];
  typename Op::Acc accs[kRows];
  wait_for_earlier_kernels();
  unrolled<kRows>(
      [&](int r) { unrolled<kChunks>([&](int c) { loaded[r][c] = op.load(at(r, c)); }); });
  unrolled<kChunks>([&](int c) {
    if (column_of(c) >= width) return;
    unrolled<kRows>([&](int r) { op.fold(accs[r], at(r, c), loaded[r][c]); });
  });
  if (kChunks == 8 || blockDim.x == kWarpSize) {
    unrolled<kRows>([&](int r) { accs[r] = accs[r].across(kWarpSize); });
  } else {
    merge_over_few_lanes(accs);
  }
  unrolled<kRows>([&](int r) {
    if constexpr (StoresRows<Op>) {
      const auto finished = op.finish(accs[r]);
      unrolled<kChunks>([&](int c) { store_all(op, at(r, c), loaded[r][c], finished); });
    } else if (threadIdx.x == 0 && is_own(r)) {
      op.emit(row_of(r), accs[r]);
    }
  });
}

/// Blocks that share a row meet between two launches, through the workspace.
enum class Pass { both, fold, finish };

/// What the blocks of a row have left, for a block that has a thread for every kPartsPerThread.
template <class Acc>
class Parts {
 public:
  __device__ Parts(const Acc* of_row, int count) : of_row_(of_row), count_(count) {}

  [[nodiscard]] __device__ const Acc* place(int c) const {
    return of_row_ + min(part(c), count_ - 1);
  }

  /// This thread's share.
  [[nodiscard]] __device__ Acc merged() const {
    Acc found[kPartsPerThread];
    unrolled<kPartsPerThread>([&](int c) { found[c] = *place(c); });
    Acc acc;
    unrolled<kPartsPerThread>([&](int c) { acc.merge(chosen(part(c) < count_, found[c], Acc{})); });
    return acc;
  }

 private:
  [[nodiscard]] __device__ static int part(int c) { return threadIdx.x + c * blockDim.x; }

  const Acc* of_row_;
  int count_;
};

/// The second launch of a reduction. The card is idle while it runs, so it is as brief as can be.
template <class Op>
__global__ void __launch_bounds__(kMostRowThreads)
    emit_kernel(const __grid_constant__ Op op, int count, const typename Op::Acc* of_part) {
  Prologue prologue;
  const Parts parts(of_part + int64_t{blockIdx.x} * count, count);
  prologue.fetch(op);
  unrolled<kPartsPerThread>([&](int c) { prologue.needs(parts.place(c)); });
  prologue.wait();
  const auto acc = reduce_warps(parts.merged());
  if (threadIdx.x == 0) op.emit(blockIdx.x, acc);
}

/// Block `part` of `parts` takes every parts-th tile of its row.
template <class Op, Access kAccess>
__global__ void __launch_bounds__(kMostRowThreads)
    looping_kernel(const __grid_constant__ Op op, int64_t width, int parts, Pass pass,
                   typename Op::Acc* of_part) {
  const int threads = blockDim.x;
  const int tile = threads * kLoopChunks;
  const int64_t row = blockIdx.x / parts;
  const int64_t first = int64_t{blockIdx.x % parts} * tile + threadIdx.x;
  const RowCut<typename Op::Element, kAccess> cut(op, row, width);
  const auto sweep = [&](const auto& action) {
    for (int64_t start = first; start < cut.chunks(); start += int64_t{parts} * tile) {
      const auto index = [&](int64_t c) { return start + c * threads; };
      Loaded<Op, kAccess> chunks[kLoopChunks];
      unrolled<kLoopChunks>([&](int c) { chunks[c] = op.load(cut.chunk_or_last(index(c))); });
      unrolled<kLoopChunks>([&](int c) {
        if (index(c) < cut.chunks()) action(cut.chunk(index(c)), chunks[c]);
      });
    }
    if (cut.has_edge(first)) action(cut.edge(first), op.load(cut.edge(first)));
  };

  typename Op::Acc acc;
  wait_for_earlier_kernels(op);
  if (StoresRows<Op> && pass == Pass::finish) {
    acc = Parts(of_part + row * parts, parts).merged();
  } else {
    sweep([&](auto at, const auto& loaded) { op.fold(acc, at, loaded); });
  }
  acc = reduce_block_row(acc);
  if (pass == Pass::fold) {
    if (threadIdx.x == 0) of_part[blockIdx.x] = acc;
  } else if constexpr (StoresRows<Op>) {
    const auto finished = op.finish(acc);
    sweep([&](auto at, const auto& loaded) { store_all(op, at, loaded, finished); });
  } else if (threadIdx.x == 0) {
    op.emit(row, acc);
  }
}

/// A thread holds at most 256 bytes, so that a full block fits the register file.
template <class Op>
constexpr int kMostChunks = sizeof(Loaded<Op, Access::aligned>) <= 32 ? 8 : 4;

template <class Op, Access kAccess>
auto resident_kernel_for(int chunks) {
  if (chunks == 1) return resident_kernel<Op, kAccess, 1>;
  if (chunks == 2) return resident_kernel<Op, kAccess, 2>;
  return chunks == 4 ? resident_kernel<Op, kAccess, 4>
                     : resident_kernel<Op, kAccess, kMostChunks<Op>>;
}

template <class Op, Access kAccess>
auto brief_kernel_for(const RowPlan& plan) {
  constexpr int kFewLanes = 2;
  if constexpr (kAccess == Access::aligned) {
    if (plan.chunks == 2) return brief_kernel<Op, kAccess, Reach::block, 2>;
  } else if (plan.lanes <= kFewLanes) {
    return brief_kernel<Op, kAccess, Reach::few_lanes>;
  }
  return plan.lanes > kWarpSize ? brief_kernel<Op, kAccess, Reach::block>
                                : brief_kernel<Op, kAccess, Reach::warp>;
}

template <class Op>
void launch_looping(const Op& op, int64_t rows, int64_t width, const RowPlan& plan,
                    const LaunchContext& context) {
  auto* of_part = static_cast<typename Op::Acc*>(context.workspace);
  const int parts = plan.blocks_per_row;
  with_access(plan.access, [&](auto access) {
    const auto run = [&](Pass pass, int threads) {
      launch(looping_kernel<Op, decltype(access)::value>, {rows * parts, dim3(threads)}, context,
             op, width, parts, pass, of_part);
    };
    run(parts == 1 ? Pass::both : Pass::fold, plan.lanes);
    if (parts == 1) return;
    const auto mergers = static_cast<int>(round_up(ceil_div(parts, kPartsPerThread), kWarpSize));
    if constexpr (StoresRows<Op>) {
      run(Pass::finish, std::max(plan.lanes, mergers));
    } else {
      launch(emit_kernel<Op>, {rows, dim3(mergers)}, context, op, parts, of_part);
    }
  });
}

/// What launch_rows() needs for an operator with this accumulator.
template <class Acc>
int64_t row_workspace_bytes(const Shape& shape) {
  const int parts = looping_blocks_per_row(row_count(shape), shape.back());
  return parts == 1 ? 0 : row_count(shape) * parts * static_cast<int64_t>(sizeof(Acc));
}

template <class Op>
void launch_rows(const Op& op, int64_t rows, int64_t width, const LaunchContext& context) {
  if (rows == 0 || (width == 0 && StoresRows<Op>)) return;
  const GpuLimits& gpu = current_gpu();
  if constexpr (CanStage<Op>) {
    const auto tile_rows =
        staged_tile_rows({rows, width, kPerVector<typename Op::Element>, {}, gpu.sms},
                         sizeof(typename Op::Acc) == sizeof(float));
    if (tile_rows && op.is_dense(width)) return launch_staged(op, rows, width, *tile_rows, context);
  }
  const RowPlan plan = plan_rows(
      {rows, width, kPerVector<typename Op::Element>, op.access(), gpu.sms, kMostChunks<Op>,
       context.clusters ? largest_cluster() : 1, StoresRows<Op>, sizeof(typename Op::Acc) > 8});
  const dim3 threads(plan.lanes, plan.rows_per_block);
  if (plan.kind == RowPlan::Kind::brief) {
    const bool is_scalar = plan.access == Access::scalar;
    launch(is_scalar ? brief_kernel_for<Op, Access::scalar>(plan)
                     : brief_kernel_for<Op, Access::aligned>(plan),
           {ceil_div(rows, threads.y), threads}, context, op, static_cast<unsigned>(rows),
           static_cast<unsigned>(is_scalar ? width : width / kPerVector<typename Op::Element>));
  } else if (plan.kind == RowPlan::Kind::resident) {
    const auto kernel = plan.access == Access::aligned
                            ? resident_kernel_for<Op, Access::aligned>(plan.chunks)
                            : resident_kernel_for<Op, Access::peeled>(plan.chunks);
    const Grid grid{ceil_div(rows, threads.y) * plan.blocks_per_row, threads, plan.blocks_per_row};
    launch(kernel, grid, context, op, rows, width, std::countr_zero<unsigned>(grid.cluster));
  } else if (plan.kind == RowPlan::Kind::narrow) {
    const auto kernel = plan.chunks == 1   ? narrow_kernel<Op, 1, narrow_rows(1)>
                        : plan.chunks == 4 ? narrow_kernel<Op, 4, narrow_rows(4)>
                                           : narrow_kernel<Op, 8, narrow_rows(8)>;
    launch(kernel, {ceil_div(rows, int64_t{threads.y} * narrow_rows(plan.chunks)), threads},
           context, op, rows, static_cast<unsigned>(width));
  } else {
    launch_looping(op, rows, width, plan, context);
  }
}

}  // namespace warpgauge::op
