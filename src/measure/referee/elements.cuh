#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "gpu/device/types.cuh"
#include "measure/spec/tensor.hpp"

namespace warpgauge {

WG_HOST_DEVICE inline double element(const Tensor& tensor, int64_t offset) {
  return read_element(tensor.data, tensor.dtype, offset);
}

/// Where element `i` is, counting as if the tensor were contiguous.
WG_HOST_DEVICE inline int64_t offset_of(const Tensor& tensor, int64_t i) {
  int64_t offset = 0;
  for (int d = tensor.rank - 1; d > 0; --d) {
    offset += i % tensor.extents[d] * tensor.strides[d];
    i /= tensor.extents[d];
  }
  return tensor.rank == 0 ? 0 : offset + i * tensor.strides[0];
}

/// The element's bytes, whatever its type.
WG_HOST_DEVICE inline uint64_t bits_at(const Tensor& tensor, int64_t offset) {
  switch (size_of(tensor.dtype)) {
    case 1: return static_cast<const uint8_t*>(tensor.data)[offset];
    case 2: return static_cast<const uint16_t*>(tensor.data)[offset];
    case 4: return static_cast<const uint32_t*>(tensor.data)[offset];
    default: return static_cast<const uint64_t*>(tensor.data)[offset];
  }
}

/// NaN, an infinity, or one of the large numbers that masks are made of.
WG_HOST_DEVICE inline bool is_special(double value, DType dtype) {
  return is_floating(dtype) && !(fabs(value) < (dtype == DType::fp16 ? 6e4 : 1e8));
}

}  // namespace warpgauge
