#pragma once

#include "kernels/op/engine/cursor.cuh"

namespace warpgauge::op {

/// What an operator that turns each row of x into a row of y has besides its arithmetic.
template <class T>
struct RowToRow {
  using Element = T;

  Rows<const T> x;
  Rows<T> y;

  [[nodiscard]] Access access() const { return access_to(y, x); }
  [[nodiscard]] bool is_dense(int64_t width) const {
    return x.stride == width && y.stride == width && is_vector_aligned(x.data) &&
           is_vector_aligned(y.data);
  }
  [[nodiscard]] __device__ const T* anchor(int64_t row) const { return y[row]; }

  template <class At>
  [[nodiscard]] __device__ typename At::Chunk load(At at) const {
    return at.load(x[at.row]);
  }
};

}  // namespace warpgauge::op
