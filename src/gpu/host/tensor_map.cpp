#include "gpu/host/tensor_map.hpp"

#include <array>
#include <string>

#include "core/error.hpp"
#include "gpu/host/devices.hpp"

namespace warpgauge {

CUtensorMap tiled_map(const MappedMatrix& matrix, int64_t box_rows, int64_t box_columns,
                      CUtensorMapSwizzle swizzle) {
  static const auto encode = [] {
    void* entry = driver_symbol("cuTensorMapEncodeTiled");
    if (entry == nullptr) throw unsupported_error("the driver has no tensor maps");
    return reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(entry);
  }();
  const std::array extents{static_cast<cuuint64_t>(matrix.columns),
                           static_cast<cuuint64_t>(matrix.rows),
                           static_cast<cuuint64_t>(matrix.batch)};
  const std::array strides_bytes{static_cast<cuuint64_t>(matrix.row_bytes),
                                 static_cast<cuuint64_t>(matrix.row_bytes * matrix.rows)};
  const std::array box{static_cast<cuuint32_t>(box_columns), static_cast<cuuint32_t>(box_rows), 1U};
  const std::array<cuuint32_t, 3> steps{1, 1, 1};
  // A swizzled box is narrow, and the next one along the row is wanted soon.
  const CUtensorMapL2promotion promotion = swizzle == CU_TENSOR_MAP_SWIZZLE_NONE
                                               ? CU_TENSOR_MAP_L2_PROMOTION_NONE
                                               : CU_TENSOR_MAP_L2_PROMOTION_L2_256B;
  CUtensorMap map{};
  const CUresult status =
      encode(&map, matrix.type, matrix.batch > 0 ? 3 : 2, matrix.data, extents.data(),
             strides_bytes.data(), box.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle,
             promotion, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (status != CUDA_SUCCESS)
    throw unsupported_error("TMA cannot address this matrix (driver error " +
                            std::to_string(status) + ")");
  return map;
}

}  // namespace warpgauge
