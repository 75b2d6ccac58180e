#pragma once

#include "gpu/device/types.cuh"
#include "kernels/attention/attention.hpp"

namespace warpgauge::attention {

/// Calls `action.operator()<T, kDim>()` for the case's type and width of a head.
template <class Action>
void with_type_and_width(const Attention& attention, const Action& action) {
  const auto with_width = [&]<class T>(T) {
    if (attention.head_dim == 64) return action.template operator()<T, 64>();
    if (attention.head_dim == 128) return action.template operator()<T, 128>();
    action.template operator()<T, 256>();
  };
  attention.dtype == DType::fp16 ? with_width(__half{}) : with_width(__nv_bfloat16{});
}

/// Of a tensor's first dimension, whose stride means nothing if it has one row or none.
inline int64_t outer_bytes(const Tensor& tensor) {
  int64_t dense = 1;
  for (int d = 1; d < tensor.rank; ++d) dense *= tensor.extents.at(d);
  return (tensor.extents[0] > 1 ? tensor.strides[0] : dense) * size_of(tensor.dtype);
}

}  // namespace warpgauge::attention
