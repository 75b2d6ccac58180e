#pragma once

// The schedule and the launch of a GEMM whose sizes the host knows, by a Plan.

#include "kernels/gemm/hopper/host.hpp"
#include "kernels/gemm/hopper/kernel.cuh"

namespace warpgauge::gemm::hopper {

struct DenseSchedule {
  static constexpr bool kIsInMemory = false;

  Plan plan;
  int rows;  ///< Of A.
  Slices slices;
  Sweep sweep{plan};
  Divisor places{plan.places};
  Divisor parts{plan.parts()};

  [[nodiscard]] constexpr int cluster() const { return plan.cluster(); }
  [[nodiscard]] __device__ bool is_split() const { return parts.value() > 1; }

  [[nodiscard]] __device__ bool is_last(int turn) const {
    return cluster_in_grid() + turn * clusters_in_grid() >= plan.places;
  }

  /// True for the warp that then has the sum.
  template <class F>
  __device__ __forceinline__ bool add_parts(Accumulators<F>& values, const Ring<F>& ring, int warp,
                                            bool has_rows) const {
    if (!add_splits(values, ring, plan.splits, warp, has_rows)) return false;
    if (plan.slices == 1) return true;
    const auto [slice, place] = places.divide(static_cast<uint32_t>(cluster_in_grid()));
    constexpr int kAtOnce = F::kIsSmall ? 1 : 256 / F::kColumns;  // As there are registers for.
    return slices.add<kAtOnce>(values, slice,
                               (place * plan.pair() + ring.rank.in_pair) * kWarps + warp);
  }

  [[nodiscard]] __device__ Rank rank() const {
    const int in_cluster = rank_in_cluster();
    const bool is_paired = plan.pair() > 1;
    return {plan.pairing, is_paired ? in_cluster % 2 : 0, is_paired ? in_cluster / 2 : in_cluster};
  }

  [[nodiscard]] __device__ Work work(int turn) const {
    const auto [slice, index] =
        places.divide(static_cast<uint32_t>(cluster_in_grid() + turn * clusters_in_grid()));
    const Rank own = rank();
    const Place place = sweep.place(index);
    const auto within = [&](Pairing sharing, int at) {
      return plan.pairing == sharing ? 2 * at + own.in_pair : at;
    };
    const auto start_of = [&](uint32_t part) {
      return static_cast<int>(parts.divide(plan.steps * part).quotient);
    };
    const int row = within(Pairing::shares_b, place.row) * kTileRows;
    const uint32_t part = slice * plan.splits + own.split;
    const int steps = start_of(part + 1) - start_of(part);
    return {row,
            within(Pairing::shares_a, place.column) * plan.tile_columns,
            rows - row,
            place.matrix,
            place.matrix,
            start_of(part),
            slice < static_cast<uint32_t>(plan.slices) ? steps : 0};
  }
};

struct DenseCall {
  const Plan& plan;
  const Task& task;
  const Call& call;  ///< Its output is C.
  const Tensor& tokens;
  const Tensor& weights;  ///< Unused where they are packed.
  Operands in{};          ///< With the scales or the packed weights.
  float alpha = 1;
  float beta = 0;
};

template <class F>
void launch_dense(DenseCall dense) {
  auto& [plan, task, call, tokens, weights, in, alpha, beta] = dense;
  const auto describe = [&](const Tensor& tensor, int64_t rows, int tile_rows, bool is_across_k,
                            Pairing sharing, bool is_read_once) {
    // Each block of a pair fetches half. A box whose rows run across K is 64 wide.
    const int whole = is_across_k               ? wgmma::kRows
                      : plan.pairing == sharing ? tile_rows / 2
                                                : tile_rows;
    const auto box_rows = static_cast<int>(is_across_k ? whole : std::min<int64_t>(whole, rows));
    return std::pair{
        map_of(tensor, task.batch, box_rows, is_read_once),
        Boxes{rows > whole ? tile_rows / whole : 1, box_rows * kRowBytes, whole, is_read_once}};
  };
  if constexpr (F::kUnpacks) {
    std::tie(in.b_map, in.b) =
        describe(tokens, task.m, F::kColumns, false, Pairing::shares_b, false);
  } else {
    std::tie(in.a_map, in.a) =
        describe(tokens, task.m, kTileRows, F::kAAlongM, Pairing::shares_a, false);
    std::tie(in.b_map, in.b) = describe(weights, task.n, F::kColumns, F::kBAlongN,
                                        Pairing::shares_b, task.streams_weights());
  }
  in.steps = plan.steps;
  const Tensor& output = call.outputs[0];
  const Matrix c{map_of(output, task.batch, kWarpRows),
                 output.data,
                 static_cast<int>(task.m),
                 static_cast<int>(task.n),
                 alpha,
                 beta};
  auto* handoffs = static_cast<Handoff*>(call.context.workspace);
  const Slices slices{reinterpret_cast<float4*>(handoffs + kMostSlicedWarps), handoffs, plan.slices,
                      plan.places * plan.pair() * kWarps};
  using Epilogue = std::conditional_t<F::kUnpacks, TransposedOutput<F>, MatrixOutput<F>>;
  launch_gemm<F, Epilogue, DenseSchedule>({in, c, {plan, F::kUnpacks ? c.n : c.m, slices}},
                                          plan.blocks, plan.blocks_per_sm, call.context);
}

/// Launches the form of the plan's width, which is one of kWidths.
template <class T, Math kMath, Orientation kWay, int... kWidths>
void launch_of_width(const DenseCall& dense) {
  ((dense.plan.tile_columns == kWidths ? launch_dense<Form<T, kWidths, kMath, kWay>>(dense)
                                       : void()),
   ...);
}

}  // namespace warpgauge::gemm::hopper
