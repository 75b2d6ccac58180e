#pragma once

// The tuning policy of our GEMM: how C is cut into tiles, and the order in which they are done.

#include <cstdint>

#include "kernels/gemm/product.hpp"

namespace warpgauge::gemm::hopper {

constexpr int kTileRows = 128;
constexpr int kStageRowBytes = 128;  ///< Of each row along K, in one stage.
/// Only the narrowest tile has its K split, since any wider one is taken where tiles are many.
constexpr int kSplitColumns = 64;

/// Where a cluster's tiles are: one for each block, above one another.
struct Place {
  int matrix;
  int row;
  int column;
};

struct Plan {
  int tile_columns = 256;
  int cluster = 1;
  int splits = 1;  ///< Blocks that share a tile, each with a part of K. Then `cluster` is 1.
  int steps = 1;   ///< Stages along K for each. What lies past the end of K is read as 0.
  int down = 1;    ///< Places.
  int across = 1;
  int band = 1;  ///< The rows of places that are swept together.
  int places = 1;
  int blocks = 1;

  /// Places that are at work together form a rough square, which reads the least of A and B from
  /// DRAM. Each band starts at the end where the last one stopped, whose B is still in L2.
  [[nodiscard]] constexpr Place place(unsigned index) const {
    const unsigned per_matrix = down * across;
    const unsigned per_band = band * across;
    const unsigned which_band = index % per_matrix / per_band;
    const unsigned in_band = index % per_matrix % per_band;
    const unsigned top = which_band * band;
    const unsigned rows = down - top < static_cast<unsigned>(band) ? down - top : band;
    const unsigned column = in_band / rows;
    return {static_cast<int>(index / per_matrix), static_cast<int>(top + in_band % rows),
            static_cast<int>(which_band % 2 == 0 ? column : across - 1 - column)};
  }
};

/// Throws an unsupported error with the rule that the case breaks.
void require_support(const Product& product);

Plan plan_product(const Product& product, int sms, int largest_cluster);

}  // namespace warpgauge::gemm::hopper
