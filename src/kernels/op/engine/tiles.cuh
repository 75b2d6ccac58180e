#pragma once

// The engine for operators over rows whose chunks are independent. Such an operator has:
//
//   using Element = T;
//   Access access() const;                    the fastest that its operands allow
//   const T* anchor(int64_t row) const;       the row that it writes
//   Loaded load(Cursor at) const;             reads what a chunk needs
//   void store(Cursor at, Loaded) const;      works it out and writes it, if at.stores
//   using Deep = void;                        only if it needs more loads in flight

#include "core/numbers.hpp"
#include "gpu/device/divisor.cuh"
#include "gpu/device/launch.cuh"
#include "gpu/device/ptx.cuh"
#include "kernels/op/engine/cursor.cuh"
#include "kernels/op/engine/plan.hpp"

namespace warpgauge::op {

template <class Op>
concept IsDeep = requires { typename Op::Deep; };

/// The chunks of all rows are numbered in one sequence, so no width leaves threads idle.
template <class Op, Access kAccess, int kChunks, class Index>
__global__ void __launch_bounds__(kMostTileThreads)
    tile_kernel(const __grid_constant__ Op op, Index slots, const Divisor slots_per_row,
                Index width) {
  using Cut = RowCut<typename Op::Element, kAccess, Index>;
  Prologue prologue;
  // The place of an indexed row is in memory, and peeling needs it.
  if constexpr (Cut::kHasEdges) prologue.wait();
  const Index first = Index{blockIdx.x} * blockDim.x * kChunks + threadIdx.x;
  Cut cuts[kChunks];
  Index indices[kChunks];
  unrolled<kChunks>([&](int c) {
    const auto [row, index] = slots_per_row.divide(min(first + c * blockDim.x, slots - 1));
    cuts[c] = Cut(op, row, width);
    indices[c] = index;
  });
  if constexpr (!Cut::kHasEdges) {
    if (IsDeep<Op>) prologue.fetch(op);
    prepare_load(prologue, op, cuts[0].chunk(indices[0]));
    prologue.wait();
  }

  Loaded<Op, kAccess, Index> chunks[kChunks];
  Loaded<Op, Access::scalar, Index> edges[kChunks];
  unrolled<kChunks>([&](int c) {
    if (cuts[c].has_edge(indices[c])) edges[c] = op.load(cuts[c].edge(indices[c]));
    chunks[c] =
        op.load(Cut::kHasEdges ? cuts[c].chunk_or_last(indices[c]) : cuts[c].chunk(indices[c]));
  });
  unrolled<kChunks>([&](int c) {
    const bool exists = first + c * blockDim.x < slots;
    const bool has_chunk = !Cut::kHasEdges || indices[c] < cuts[c].chunks();
    op.store(cuts[c].chunk(indices[c], exists && has_chunk), chunks[c]);
    if (exists && cuts[c].has_edge(indices[c])) op.store(cuts[c].edge(indices[c]), edges[c]);
  });
}

/// Where a plan may have more than one chunk for each thread, it has this many.
template <class Op, Access kAccess>
constexpr int kDeepTile = kAccess == Access::scalar                  ? kScalarTileChunks
                          : IsDeep<Op> && kAccess == Access::aligned ? kDeepTileChunks
                                                                     : 1;

/// `repeats_a_row` if all rows are read from the same place.
template <class Op>
void launch_tiles(const Op& op, int64_t rows, int64_t width, const LaunchContext& context,
                  bool repeats_a_row = false) {
  if (rows == 0 || width == 0) return;
  constexpr int kPer = kPerVector<typename Op::Element>;
  const TilePlan plan = plan_tiles({.rows = rows,
                                    .width = width,
                                    .per_vector = kPer,
                                    .access = op.access(),
                                    .sms = current_gpu().sms,
                                    .is_deep = IsDeep<Op>},
                                   repeats_a_row);
  int64_t per_row = plan.access == Access::scalar ? width : width / kPer;
  if (plan.access == Access::peeled) per_row = std::max<int64_t>(per_row - 2, int64_t{4} * kPer);
  with_access(plan.access, [&](auto access) {
    constexpr Access kAccess = decltype(access)::value;
    constexpr int kDeep = kDeepTile<Op, kAccess>;
    const auto run = [&](auto kernel, int64_t chunks, auto index) {
      using Index = decltype(index);
      launch(kernel, {ceil_div(rows * per_row, plan.threads * chunks), dim3(plan.threads)}, context,
             op, static_cast<Index>(rows * per_row), Divisor(per_row), static_cast<Index>(width));
    };
    if (rows * width > INT32_MAX) {
      run(tile_kernel<Op, kAccess, kDeep, int64_t>, kDeep, int64_t{});
    } else if (plan.chunks > 1) {
      run(tile_kernel<Op, kAccess, kDeep, uint32_t>, kDeep, uint32_t{});
    } else {
      run(tile_kernel<Op, kAccess, 1, uint32_t>, 1, uint32_t{});
    }
  });
}

}  // namespace warpgauge::op
