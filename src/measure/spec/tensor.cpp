#include "measure/spec/tensor.hpp"

#include <algorithm>
#include <optional>

namespace warpgauge {

Tensor Tensor::contiguous(void* data, DType dtype, const Shape& shape) {
  Tensor tensor{.data = data, .dtype = dtype, .rank = static_cast<int32_t>(shape.size())};
  int64_t stride = 1;
  for (int d = tensor.rank - 1; d >= 0; --d) {
    tensor.extents.at(d) = shape[d];
    tensor.strides.at(d) = stride;
    stride *= shape[d];
  }
  return tensor;
}

int64_t Tensor::rows() const {
  int64_t rows = 1;
  for (int d = 0; d + 1 < rank; ++d) rows *= extents.at(d);
  return rows;
}

// The stride of a dimension of 1 is never used, and PyTorch leaves any value there.

bool Tensor::collapses(int first, int last) const {
  std::optional<int64_t> expected;
  for (int d = last; d >= first; --d) {
    if (extents.at(d) == 1) continue;
    if (expected && strides.at(d) != *expected) return count() == 0;
    expected = strides.at(d) * extents.at(d);
  }
  return true;
}

bool Tensor::is_dense(int dimensions) const {
  int64_t expected = 1;
  for (int d = rank - 1; d >= std::max(0, rank - dimensions); --d) {
    if (extents.at(d) != 1 && strides.at(d) != expected) return count() == 0;
    expected *= extents.at(d);
  }
  return true;
}

int64_t Tensor::outer_stride(int last) const {
  for (int d = last; d >= 0; --d) {
    if (extents.at(d) != 1) return strides.at(d);
  }
  return 0;
}

}  // namespace warpgauge
