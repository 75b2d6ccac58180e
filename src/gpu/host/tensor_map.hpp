#pragma once

#include <cuda.h>

#include <cstdint>
#include <span>

namespace warpgauge {

struct MappedMatrix {
  void* data;
  CUtensorMapDataType type;
  int64_t rows;
  int64_t columns;
  int64_t row_bytes;  ///< From one row to the next.
  int64_t batch = 0;  ///< If set, so many follow one another, and a box has a third coordinate.
};

struct BoxOptions {
  CUtensorMapSwizzle swizzle = CU_TENSOR_MAP_SWIZZLE_NONE;
  CUtensorMapL2promotion promotion = CU_TENSOR_MAP_L2_PROMOTION_NONE;  ///< What a miss brings in.
};

struct MapAxis {
  int64_t extent;
  int64_t stride_bytes;  ///< The first axis is dense, and needs none.
  int64_t box;
};

/// Describes a tensor of up to five axes to TMA, from the innermost.
CUtensorMap tiled_map(void* data, CUtensorMapDataType type, std::span<const MapAxis> axes,
                      BoxOptions options);

/// Describes a matrix to TMA, which then copies boxes of it.
CUtensorMap tiled_map(const MappedMatrix& matrix, int64_t box_rows, int64_t box_columns,
                      BoxOptions options = {});

}  // namespace warpgauge
