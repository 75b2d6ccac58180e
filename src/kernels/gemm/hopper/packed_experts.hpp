#pragma once

// The two grouped GEMMs of experts with 4-bit weights. Their tiles are of C^T: 128 rows of one
// expert's weights, by some of its sorted rows.

#include "kernels/gemm/hopper/routing.hpp"

namespace warpgauge::gemm::hopper {

/// The column of w13 that is repacked as row `row`. Gate and up alternate in eights, so that a
/// thread's upper and lower accumulators are those of one element.
constexpr int64_t gated_column(int64_t row, int64_t ffn) {
  return row / 16 * 8 + row % 8 + row / 8 % 2 * ffn;
}

/// Its size and its layout do not depend on the tokens. Throws an unsupported error with the rule
/// that the layer breaks.
Preparation experts_repacking(const Experts& layer);

/// Where the sorted rows are. They are listed in tiles of up to rows_in_tile().
struct SortedTokens {
  const RowTile* tiles;
  Tensor wide;    ///< Holds the tokens, and gets the experts' outputs.
  Tensor narrow;  ///< Gets the result of SwiGLU.
};

void launch_packed_experts(const Experts& layer, const SortedTokens& sorted,
                           const LaunchContext& context);

}  // namespace warpgauge::gemm::hopper
