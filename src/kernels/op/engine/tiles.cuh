#pragma once

// The engine for operators over rows whose chunks are independent. Such an operator has:
//
//   using Element = T;
//   Access access() const;                    the fastest that its operands allow
//   const T* anchor(int64_t row) const;       the row that it writes
//   Loaded load(Cursor at) const;             reads what a chunk needs
//   void store(Cursor at, Loaded) const;      works it out and writes it
//   using Indexed = void;                     only if it must look a row up before reading it

#include "core/numbers.hpp"
#include "gpu/divisor.cuh"
#include "gpu/launch.cuh"
#include "gpu/ptx.cuh"
#include "kernels/op/engine/cursor.cuh"
#include "kernels/op/engine/plan.hpp"

namespace warpgauge::op {

template <class Op>
concept IsIndexed = requires { typename Op::Indexed; };

/// The chunks of all rows are numbered in one sequence, so no width leaves threads idle.
template <class Op, Access kAccess, int kChunks>
__global__ void __launch_bounds__(1024) tile_kernel(const __grid_constant__ Op op, int64_t slots,
                                                    const Divisor slots_per_row, int64_t width) {
  using Cut = RowCut<typename Op::Element, kAccess>;
  const int64_t first = int64_t{blockIdx.x} * blockDim.x * kChunks + threadIdx.x;
  // The place of an indexed row is in memory, and peeling needs it.
  if constexpr (Cut::kHasEdges) wait_for_earlier_kernels(op);
  Cut cuts[kChunks];
  int64_t indices[kChunks];
  unrolled<kChunks>([&](int c) {
    const auto [row, index] = slots_per_row.divide(min(first + c * blockDim.x, slots - 1));
    cuts[c] = Cut(op, row, width);
    indices[c] = index;
  });

  Loaded<Op, kAccess> chunks[kChunks];
  Loaded<Op, Access::scalar> edges[kChunks];
  if constexpr (!Cut::kHasEdges) wait_for_earlier_kernels(op);
  unrolled<kChunks>([&](int c) {
    if (cuts[c].has_edge(indices[c])) edges[c] = op.load(cuts[c].edge(indices[c]));
  });
  unrolled<kChunks>([&](int c) {
    chunks[c] =
        op.load(Cut::kHasEdges ? cuts[c].chunk_or_last(indices[c]) : cuts[c].chunk(indices[c]));
  });
  unrolled<kChunks>([&](int c) {
    if (first + c * blockDim.x >= slots) return;
    if (!Cut::kHasEdges || indices[c] < cuts[c].chunks())
      op.store(cuts[c].chunk(indices[c]), chunks[c]);
    if (cuts[c].has_edge(indices[c])) op.store(cuts[c].edge(indices[c]), edges[c]);
  });
}

template <class Op>
void launch_tiles(const Op& op, int64_t rows, int64_t width, const LaunchContext& context) {
  if (rows == 0 || width == 0) return;
  constexpr int kPer = kPerVector<typename Op::Element>;
  const TilePlan plan = plan_tiles({.rows = rows,
                                    .width = width,
                                    .per_vector = kPer,
                                    .access = op.access(),
                                    .sms = current_gpu().sms,
                                    .is_indexed = IsIndexed<Op>});
  int64_t per_row = plan.access == Access::scalar ? width : width / kPer;
  if (plan.access == Access::peeled) per_row = std::max<int64_t>(per_row - 2, 4 * kPer);
  const Grid grid{ceil_div(rows * per_row, int64_t{plan.threads} * plan.chunks),
                  dim3(plan.threads)};
  with_access(plan.access, [&](auto access) {
    constexpr Access kAccess = decltype(access)::value;
    const auto kernel = plan.chunks == 1   ? tile_kernel<Op, kAccess, 1>
                        : plan.chunks == 2 ? tile_kernel<Op, kAccess, 2>
                                           : tile_kernel<Op, kAccess, 4>;
    launch(kernel, grid, context, op, rows * per_row, Divisor(per_row), width);
  });
}

}  // namespace warpgauge::op
