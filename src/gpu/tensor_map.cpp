#include "gpu/tensor_map.hpp"

#include <cuda_runtime_api.h>

#include <array>
#include <string>

#include "core/error.hpp"
#include "gpu/check.hpp"

namespace warpgauge {

CUtensorMap tiled_map(const MappedMatrix& matrix, int64_t box_rows, int64_t box_columns) {
  // The runtime finds the driver's function, so that nothing links libcuda.
  static const auto encode = [] {
    constexpr int kSinceVersion = 12'000;
    void* entry = nullptr;
    check(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &entry, kSinceVersion,
                                           cudaEnableDefault, nullptr),
          "looking for tensor maps");
    if (entry == nullptr) throw unsupported_error("the driver has no tensor maps");
    return reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(entry);
  }();
  const std::array extents{static_cast<cuuint64_t>(matrix.columns),
                           static_cast<cuuint64_t>(matrix.rows)};
  const auto row_bytes = static_cast<cuuint64_t>(matrix.row_bytes);
  const std::array box{static_cast<cuuint32_t>(box_columns), static_cast<cuuint32_t>(box_rows)};
  const std::array<cuuint32_t, 2> steps{1, 1};
  CUtensorMap map{};
  const CUresult status =
      encode(&map, matrix.type, extents.size(), matrix.data, extents.data(), &row_bytes, box.data(),
             steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
             CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (status != CUDA_SUCCESS)
    throw unsupported_error("TMA cannot address this matrix (driver error " +
                            std::to_string(status) + ")");
  return map;
}

}  // namespace warpgauge
