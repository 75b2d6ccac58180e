#pragma once

// The steps of an expert layer around its two GEMMs. They work on sorted rows: one for each choice
// of each token, with those of an expert together, from a multiple of 16.

#include <type_traits>

#include "kernels/gemm/layers.hpp"

namespace warpgauge::gemm::hopper {

constexpr int kMostExperts = 1024;

/// Up to rows_in_tile() sorted rows of one expert.
struct alignas(16) RowTile {
  int expert;
  int row;
  int rows;  ///< 0 in all entries after the last tile.
};

/// 128, or for 4-bit weights one of 16, 32, 64 and 128.
int rows_in_tile(const Experts& layer);

/// Calls `action` with that as a std::integral_constant.
template <class Action>
void with_rows_in_tile(const Experts& layer, const Action& action) {
  switch (rows_in_tile(layer)) {
    case 16: return action(std::integral_constant<int, 16>());
    case 32: return action(std::integral_constant<int, 32>());
    case 64: return action(std::integral_constant<int, 64>());
    default: return action(std::integral_constant<int, 128>());
  }
}

int64_t most_sorted_rows(const Experts& layer);
int64_t most_row_tiles(const Experts& layer);

/// Gives each choice its sorted row, or -1 for a bad id, and lists the tiles.
void launch_sort(const Experts& layer, const int32_t* ids, int32_t* rows, RowTile* tiles,
                 const LaunchContext& context);

/// Copies each token of x to its sorted rows.
void launch_scatter(const Experts& layer, const void* x, const int32_t* rows, void* sorted,
                    const LaunchContext& context);

/// y = the weighted sum of each token's sorted rows.
void launch_combine(const Experts& layer, const void* sorted, const int32_t* rows,
                    const float* weights, void* y, const LaunchContext& context);

}  // namespace warpgauge::gemm::hopper
