#pragma once

#include "kernels/op/engine/rows.cuh"
#include "measure/spec/benchmark.hpp"

namespace warpgauge::op {

/// What an operator that gives one result for each row has besides Acc, fold() and emit().
template <class T, class Out = T>
struct Reduction {
  using Element = T;

  Rows<const T> x;
  Out* y;

  [[nodiscard]] Access access() const { return access_to(x); }
  [[nodiscard]] __device__ const T* anchor(int64_t row) const { return x[row]; }

  template <class At>
  [[nodiscard]] __device__ typename At::Chunk load(At at) const {
    return at.load(x[at.row]);
  }
};

/// `Op` is a Reduction over the rows of the first input.
template <template <class> class Op>
Kernel reduction_kernel(const Shape& shape) {
  const auto run = [rows = row_count(shape), width = shape.back()](const Call& call) {
    const Tensor& x = call.inputs[0];
    with_float_type(x.dtype, [&]<class T>(T) {
      const Op<T> op{{{x.as<const T>(), rows > 1 ? x.row_stride() : 0},
                      static_cast<decltype(Op<T>::y)>(call.outputs[0].data)}};
      launch_rows(op, rows, width, call.context);
    });
  };
  return {run, row_workspace_bytes<typename Op<float>::Acc>(shape)};
}

}  // namespace warpgauge::op
