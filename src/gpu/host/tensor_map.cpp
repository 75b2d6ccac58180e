#include "gpu/host/tensor_map.hpp"

#include <array>
#include <string>

#include "core/error.hpp"
#include "gpu/host/devices.hpp"

namespace warpgauge {

CUtensorMap tiled_map(void* data, CUtensorMapDataType type, std::span<const MapAxis> axes,
                      BoxOptions options) {
  static const auto encode = [] {
    void* entry = driver_symbol("cuTensorMapEncodeTiled");
    if (entry == nullptr) throw unsupported_error("the driver has no tensor maps");
    return reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(entry);
  }();
  constexpr size_t kMostAxes = 5;
  std::array<cuuint64_t, kMostAxes> extents{};
  std::array<cuuint64_t, kMostAxes> strides_bytes{};
  std::array<cuuint32_t, kMostAxes> box{};
  const std::array<cuuint32_t, kMostAxes> steps{1, 1, 1, 1, 1};
  for (size_t i = 0; i < axes.size(); ++i) {
    extents.at(i) = axes[i].extent;
    strides_bytes.at(i) = axes[i].stride_bytes;
    box.at(i) = axes[i].box;
  }
  CUtensorMap map{};
  const CUresult status =
      encode(&map, type, axes.size(), data, extents.data(), &strides_bytes[1], box.data(),
             steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, options.swizzle, options.promotion,
             CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (status != CUDA_SUCCESS)
    throw unsupported_error("TMA cannot address this matrix (driver error " +
                            std::to_string(status) + ")");
  return map;
}

CUtensorMap tiled_map(const MappedMatrix& matrix, int64_t box_rows, int64_t box_columns,
                      BoxOptions options) {
  const std::array<MapAxis, 3> axes{{{matrix.columns, 0, box_columns},
                                     {matrix.rows, matrix.row_bytes, box_rows},
                                     {matrix.batch, matrix.row_bytes * matrix.rows, 1}}};
  return tiled_map(matrix.data, matrix.type, std::span(axes).first(matrix.batch > 0 ? 3 : 2),
                   options);
}

}  // namespace warpgauge
