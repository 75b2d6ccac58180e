#pragma once

#include <cuda.h>

#include <cstdint>

namespace warpgauge {

struct MappedMatrix {
  void* data;
  CUtensorMapDataType type;
  int64_t rows;
  int64_t columns;
  int64_t row_bytes;  ///< From one row to the next.
  int64_t batch = 0;  ///< If set, so many follow one another, and a box has a third coordinate.
};

/// Describes a matrix to TMA, which then copies boxes of it.
CUtensorMap tiled_map(const MappedMatrix& matrix, int64_t box_rows, int64_t box_columns,
                      CUtensorMapSwizzle swizzle = CU_TENSOR_MAP_SWIZZLE_NONE);

}  // namespace warpgauge
