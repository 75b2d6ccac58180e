#pragma once

// The engine for operators that reduce each row. Such an operator has what tiles.cuh asks for, but
// for store(), and also:
//
//   using Acc = ...;                                 an accumulator, as in gpu/reduce.cuh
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

#include <bit>

#include "core/numbers.hpp"
#include "gpu/clusters.hpp"
#include "gpu/reduce.cuh"
#include "kernels/op/engine/cursor.cuh"
#include "kernels/op/engine/plan.hpp"

namespace warpgauge::op {

template <class Op>
concept StoresRows = requires { &Op::finish; };

/// Hides where a value came from. The compiler would otherwise keep the floats that fold() unpacked
/// for store(), in twice the registers.
template <class T>
__device__ __forceinline__ void keep_packed(T& value) {
  auto words = cuda::std::bit_cast<WordsOf<T>>(value);
  unrolled<sizeof(T) / 4>([&](int w) { asm volatile("" : "+r"(words[w])); });
  value = cuda::std::bit_cast<T>(words);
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
  for_each([&](auto at, int c) { op.fold(acc, at, chunks[c]); });
  if (has_edge) op.fold(acc, cut.edge(first), edge);
  acc = reduce_cluster(reduce_block_row(acc));

  if constexpr (StoresRows<Op>) {
    const auto finished = op.finish(acc);
    for_each([&](auto at, int c) {
      if constexpr (kChunks > 1) keep_packed(chunks[c]);
      op.store(at, chunks[c], finished);
    });
    if (has_edge) op.store(cut.edge(first), edge, finished);
  } else if (first == 0 && row < rows) {
    op.emit(row, acc);
  }
}

/// For small cases, with one chunk a thread. There each instruction between the load and
/// the store shows in the time, so it has no branch: the compiler then does the addresses before
/// the wait, and the unpacking while shuffles are under way.
template <class Op, Access kAccess, bool kSpansWarps>
__global__ void __launch_bounds__(kMostRowThreads)
    brief_kernel(const __grid_constant__ Op op, unsigned rows, unsigned chunks) {
  using At = Cursor<typename Op::Element, kAccess, uint32_t>;
  Prologue prologue;
  const unsigned row = kSpansWarps ? blockIdx.x : blockIdx.x * blockDim.y + threadIdx.y;
  const At at{min(row, rows - 1), min(threadIdx.x, chunks - 1) * At::kCount,
              row < rows && threadIdx.x < chunks};
  prologue.fetch(op);
  prepare_load(prologue, op, at);
  prologue.wait();
  const auto loaded = op.load(at);
  typename Op::Acc acc;
  op.fold(acc, at, loaded);
  if (!at.stores) acc = {};
  acc = kSpansWarps ? reduce_warps(acc) : acc.across(static_cast<int>(blockDim.x));
  if constexpr (StoresRows<Op>) {
    op.store(at, loaded, op.finish(acc));
  } else if (threadIdx.x == 0 && at.stores) {
    op.emit(at.row, acc);
  }
}

/// Part of a warp takes kRows short rows, since one would keep too few bytes in flight.
template <class Op, int kChunks, int kRows>
__global__ void __launch_bounds__(kMostRowThreads)
    narrow_kernel(const __grid_constant__ Op op, int64_t rows, unsigned width) {
  using At = Cursor<typename Op::Element, Access::scalar>;
  const auto row_of = [&](int r) {
    return (int64_t{blockIdx.x} * kRows + r) * blockDim.y + threadIdx.y;
  };
  const auto column_of = [&](int c) { return threadIdx.x + c * blockDim.x; };
  Loaded<Op, Access::scalar> loaded[kRows][kChunks];
  typename Op::Acc accs[kRows];
  wait_for_earlier_kernels();
  unrolled<kRows>([&](int r) {
    unrolled<kChunks>([&](int c) {
      loaded[r][c] = op.load(At{min(row_of(r), rows - 1), min(column_of(c), width - 1)});
    });
  });
  unrolled<kChunks>([&](int c) {
    if (column_of(c) >= width) return;
    unrolled<kRows>([&](int r) { op.fold(accs[r], At{row_of(r), column_of(c)}, loaded[r][c]); });
  });
  if (kChunks == 8 || blockDim.x == kWarpSize) {
    unrolled<kRows>([&](int r) { accs[r] = accs[r].across(kWarpSize); });
  } else {
#pragma unroll 1
    for (int distance = 1; distance < static_cast<int>(blockDim.x); distance *= 2) {
      unrolled<kRows>([&](int r) { accs[r].merge(shuffle_xor(accs[r], distance)); });
    }
  }
  unrolled<kRows>([&](int r) {
    if constexpr (StoresRows<Op>) {
      const auto finished = op.finish(accs[r]);
      unrolled<kChunks>([&](int c) {
        op.store(At{row_of(r), column_of(c), row_of(r) < rows && column_of(c) < width},
                 loaded[r][c], finished);
      });
    } else if (threadIdx.x == 0 && row_of(r) < rows) {
      op.emit(row_of(r), accs[r]);
    }
  });
}

/// Blocks that share a row meet between two launches, through the workspace.
enum class Pass { both, fold, finish };

/// Block `part` of `parts` takes every parts-th tile of its row. A reduction finishes in one block.
template <class Op, Access kAccess>
__global__ void __launch_bounds__(kMostRowThreads)
    looping_kernel(const __grid_constant__ Op op, int64_t width, int parts, Pass pass,
                   typename Op::Acc* of_part) {
  const int threads = blockDim.x;
  const int tile = threads * kLoopChunks;
  const int blocks = pass == Pass::finish && !StoresRows<Op> ? 1 : parts;
  const int64_t row = blockIdx.x / blocks;
  const int64_t first = int64_t{blockIdx.x % blocks} * tile + threadIdx.x;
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
  if (pass == Pass::finish) {
    for (int start = threadIdx.x; start < parts; start += tile) {
      typename Op::Acc found[kLoopChunks];
      unrolled<kLoopChunks>([&](int c) {
        if (const int part = start + c * threads; part < parts)
          found[c] = of_part[row * parts + part];
      });
      unrolled<kLoopChunks>([&](int c) { acc.merge(found[c]); });
    }
  } else {
    sweep([&](auto at, const auto& loaded) { op.fold(acc, at, loaded); });
  }
  acc = reduce_block_row(acc);
  if (pass == Pass::fold) {
    if (threadIdx.x == 0) of_part[blockIdx.x] = acc;
  } else if constexpr (StoresRows<Op>) {
    const auto finished = op.finish(acc);
    sweep([&](auto at, const auto& loaded) { op.store(at, loaded, finished); });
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
auto brief_kernel_for(int lanes) {
  return lanes > kWarpSize ? brief_kernel<Op, kAccess, true> : brief_kernel<Op, kAccess, false>;
}

template <class Op>
void launch_looping(const Op& op, int64_t rows, int64_t width, const RowPlan& plan,
                    const LaunchContext& context) {
  auto* of_part = static_cast<typename Op::Acc*>(context.workspace);
  const int parts = plan.blocks_per_row;
  with_access(plan.access, [&](auto access) {
    const auto run = [&](Pass pass, int64_t blocks) {
      launch(looping_kernel<Op, decltype(access)::value>, {blocks, dim3(plan.lanes)}, context, op,
             width, parts, pass, of_part);
    };
    run(parts == 1 ? Pass::both : Pass::fold, rows * parts);
    if (parts > 1) run(Pass::finish, StoresRows<Op> ? rows * parts : rows);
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
  const RowPlan plan =
      plan_rows({rows, width, kPerVector<typename Op::Element>, op.access(), gpu.sms,
                 kMostChunks<Op>, context.clusters ? largest_cluster() : 1, StoresRows<Op>});
  const dim3 threads(plan.lanes, plan.rows_per_block);
  if (plan.kind == RowPlan::Kind::brief) {
    const bool is_scalar = plan.access == Access::scalar;
    launch(is_scalar ? brief_kernel_for<Op, Access::scalar>(plan.lanes)
                     : brief_kernel_for<Op, Access::aligned>(plan.lanes),
           {ceil_div(rows, threads.y), threads}, context, op, static_cast<unsigned>(rows),
           static_cast<unsigned>(is_scalar ? width : width / kPerVector<typename Op::Element>));
  } else if (plan.kind == RowPlan::Kind::resident) {
    const auto kernel = plan.access == Access::aligned
                            ? resident_kernel_for<Op, Access::aligned>(plan.chunks)
                            : resident_kernel_for<Op, Access::peeled>(plan.chunks);
    const Grid grid{ceil_div(rows, threads.y) * plan.blocks_per_row, threads, plan.blocks_per_row};
    launch(kernel, grid, context, op, rows, width, std::countr_zero<unsigned>(grid.cluster));
  } else if (plan.kind == RowPlan::Kind::narrow) {
    const auto run = [&](auto kernel, int64_t rows_per_team) {
      launch(kernel, {ceil_div(rows, threads.y * rows_per_team), threads}, context, op, rows,
             static_cast<unsigned>(width));
    };
    if (plan.chunks == 1) run(narrow_kernel<Op, 1, 8>, 8);
    if (plan.chunks == 4) run(narrow_kernel<Op, 4, 4>, 4);
    if (plan.chunks == 8) run(narrow_kernel<Op, 8, 2>, 2);
  } else {
    launch_looping(op, rows, width, plan, context);
  }
}

}  // namespace warpgauge::op
