// softmax(x) = exp(x - max(x)) / sum(exp(x - max(x))), over the last dimension.

#include "kernels/op/engine/rows.cuh"
#include "kernels/op/max_and_sum.cuh"
#include "kernels/op/operator.hpp"
#include "kernels/op/row_to_row.cuh"
#include "measure/check/reference.cuh"

namespace warpgauge::op {
namespace {

Problem softmax_problem(const Params& params) {
  const DType dtype = params.dtype();
  const Shape& shape = row_shape(params);
  const int64_t width = shape.back();
  const auto reference = [=] WG_HOST_DEVICE(const Io& io, const Team& team, int64_t row) {
    const int64_t first = row * width + team.first();
    const int64_t end = (row + 1) * width;
    double largest = -HUGE_VAL;
    for (int64_t i = first; i < end; i += team.step()) largest = fmax(largest, io.in(0, i));
    largest = team.max(largest);
    double total = 0;
    for (int64_t i = first; i < end; i += team.step()) total += exp(io.in(0, i) - largest);
    total = team.sum(total);
    for (int64_t i = first; i < end; i += team.step()) {
      io.expect(0, i, exp(io.in(0, i) - largest) / total);
    }
  };
  const Fill logits{.scale = 2, .reduced_width = width, .background = -1024};
  // Unfused code rounds x - max(x), which is as low as -14, and exp() makes that a relative error.
  const Accuracy accuracy{.roundings = 1, .terms = width, .unfused_roundings = 12};
  return Problem{.inputs = {{"x", dtype, shape, logits, Layout::strided_rows}},
                 .outputs = {{"y", dtype, shape, accuracy}},
                 .reference = row_reference(row_count(shape), width, reference)}
      .streaming(flops(shape, 5));
}

template <class T>
struct Softmax : RowToRow<T> {
  using Acc = MaxAndSum;

  template <class At>
  __device__ void fold(Acc& acc, At /*at*/, const typename At::Chunk& chunk) const {
    float largest = acc.largest;
    unrolled<At::kCount>([&](int i) { largest = fmaxf(largest, chunk[i]); });
    acc.raise_to(largest);
    unrolled<At::kCount>([&](int i) { acc.total += fast_exp(chunk[i] - largest); });
  }

  struct Finished {
    float largest;
    float scale;
  };

  [[nodiscard]] __device__ Finished finish(const Acc& acc) const {
    return {acc.largest, fast_reciprocal(acc.total)};
  }

  template <class At>
  __device__ void store(At at, const typename At::Chunk& chunk, Finished row) const {
    at.store_each(this->y[at.row],
                  [&](int i) { return fast_exp(chunk[i] - row.largest) * row.scale; });
  }
};

void launch_softmax(const Call& call) {
  const Tensor& x = call.inputs[0];
  with_float_type(x.dtype, [&]<class T>(T) {
    launch_rows(Softmax<T>{{Rows<const T>(x), Rows<T>(call.outputs[0])}}, x.rows(), x.width(),
                call.context);
  });
}

const Registration kSoftmax = register_operator({
    .name = "softmax",
    .summary = "exp(x) / sum(exp(x)) over each row",
    .bytes_formula = "2 n s",
    .flops_formula = "5 n",
    .problem = softmax_problem,
    .kernel =
        [](const Params& params) {
          return Kernel{launch_softmax, row_workspace_bytes<MaxAndSum>(params.shape())};
        },
    .shapes = {.widths = {kReferenceWidth, kReferenceVocabulary},
               .by_model = {logits, attention_scores}},
    .in_overview = true,
});

}  // namespace
}  // namespace warpgauge::op
