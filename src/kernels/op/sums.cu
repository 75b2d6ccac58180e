// reduce_sum(x) over the last dimension, and sum(x) over all elements.

#include "kernels/op/operator.hpp"
#include "kernels/op/reduction.cuh"
#include "measure/check/reference.cuh"

namespace warpgauge::op {
namespace {

Problem sums_problem(const Params& params, const Shape& result, int64_t width, Layout layout) {
  const auto reference = [=] WG_HOST_DEVICE(const Io& io, const Team& team, int64_t row) {
    double total = 0;
    double squares = 0;
    for (int64_t i = team.first(); i < width; i += team.step()) {
      const double value = io.in(0, row * width + i);
      total += value;
      squares += value * value;
    }
    total = team.sum(total);
    squares = team.sum(squares);
    if (team.leads()) io.expect(0, row, total, sqrt(squares));
  };
  // A sum of billions of terms must still fit in fp16.
  const Fill terms{.scale = std::min(1.0F, 4096 / std::sqrt(static_cast<float>(width + 1))),
                   .reduced_width = width};
  return Problem{.inputs = {{"x", params.dtype(), params.shape(), terms, layout}},
                 .outputs = {{"y", params.dtype(), result, {.roundings = 1, .terms = width}}},
                 .reference = row_reference(element_count(result), width, reference)}
      .streaming(flops(params.shape(), 1));
}

template <class T>
struct RowSum : Reduction<T> {
  using Acc = Sum;

  template <class At>
  __device__ void fold(Acc& acc, At /*at*/, const typename At::Chunk& chunk) const {
    acc.total += fold_pairs<At::kCount>([&](int i) { return chunk[i]; },
                                        [](float a, float b) { return a + b; });
  }

  __device__ void emit(int64_t row, const Acc& acc) const {
    this->y[row] = static_cast<T>(acc.total);
  }
};

const Registration kReduceSum = register_operator({
    .name = "reduce_sum",
    .summary = "the sum of each row",
    .bytes_formula = "(n + n / w) s",
    .flops_formula = "n",
    .problem =
        [](const Params& params) {
          const Shape& shape = row_shape(params);
          return sums_problem(params, without_width(shape), shape.back(), Layout::strided_rows);
        },
    .kernel = [](const Params& params) { return reduction_kernel<RowSum>(params.shape()); },
});

const Registration kSum = register_operator({
    .name = "sum",
    .summary = "the sum of all elements",
    .bytes_formula = "(n + 1) s",
    .flops_formula = "n",
    .problem =
        [](const Params& params) {
          return sums_problem(params, {}, element_count(params.shape()), Layout::contiguous);
        },
    .kernel =
        [](const Params& params) {
          return reduction_kernel<RowSum>({element_count(params.shape())});
        },
});

}  // namespace
}  // namespace warpgauge::op
