// rms_norm(x, w) = x w / sqrt(mean(x^2) + eps), over the last dimension.

#include "kernels/op/engine/rows.cuh"
#include "kernels/op/operator.hpp"
#include "measure/reference.cuh"

namespace warpgauge::op {
namespace {

Problem rms_norm_problem(const Params& params) {
  const DType dtype = params.dtype();
  const Shape& shape = row_shape(params);
  const int64_t width = shape.back();
  const double eps = params.real("eps");
  const auto reference = [=] WG_HOST_DEVICE(const Io& io, const Team& team, int64_t row) {
    const int64_t start = row * width;
    double squares = 0;
    for (int64_t i = team.first(); i < width; i += team.step()) {
      squares += io.in(0, start + i) * io.in(0, start + i);
    }
    const double scale = 1 / sqrt(team.sum(squares) / static_cast<double>(width) + eps);
    for (int64_t i = team.first(); i < width; i += team.step()) {
      io.expect(0, start + i, io.in(0, start + i) * scale * io.in(1, i));
    }
  };
  return Problem{.inputs = {{"x", dtype, shape, {.reduced_width = width}, Layout::strided_rows},
                            {"w", dtype, {width}, {.scale = 0.25F, .offset = 1}}},
                 .outputs = {{"y", dtype, shape, {.roundings = 1, .terms = width}}},
                 .reference = row_reference(row_count(shape), width, reference)}
      .streaming(flops(shape, 4));
}

template <class T>
struct RmsNorm {
  using Element = T;
  using Acc = Sum;

  Rows<const T> x;
  Rows<const T> w;
  Rows<T> y;
  float inverse_width;
  float eps;

  /// The weights are fetched beside x: after the reduction, they would cost a second latency.
  template <class At>
  struct Chunks {
    typename At::Chunk x;
    typename At::Chunk w;
  };

  [[nodiscard]] Access access() const { return with_shifted(access_to(y, x), w); }
  [[nodiscard]] __device__ const T* anchor(int64_t row) const { return y[row]; }

  template <class At>
  [[nodiscard]] __device__ Chunks<At> load(At at) const {
    return {at.load(x[at.row]), at.load_shifted(w.data)};
  }

  template <class At>
  __device__ void fold(Acc& acc, At /*at*/, const Chunks<At>& in) const {
    unrolled<At::kCount>([&](int i) { acc.total += in.x[i] * in.x[i]; });
  }

  [[nodiscard]] __device__ float finish(const Acc& acc) const {
    return fast_rsqrt(acc.total * inverse_width + eps);
  }

  template <class At>
  __device__ void store(At at, const Chunks<At>& in, float scale) const {
    at.store_each(y[at.row], [&](int i) { return in.x[i] * in.w[i] * scale; });
  }
};

Kernel rms_norm_kernel(const Params& params) {
  const auto run = [eps = static_cast<float>(params.real("eps"))](const Call& call) {
    const Tensor& x = call.inputs[0];
    with_float_type(x.dtype, [&]<class T>(T) {
      const RmsNorm<T> norm{Rows<const T>(x), Rows<const T>(call.inputs[1]),
                            Rows<T>(call.outputs[0]), 1 / static_cast<float>(x.width()), eps};
      launch_rows(norm, x.rows(), x.width(), call.context);
    });
  };
  return {run, row_workspace_bytes<Sum>(params.shape())};
}

const Registration kRmsNorm = register_operator({
    .name = "rms_norm",
    .summary = "x w / sqrt(mean(x^2) + eps) over each row",
    .bytes_formula = "(2 n + w) s",
    .flops_formula = "4 n",
    .problem = rms_norm_problem,
    .kernel = rms_norm_kernel,
    .shapes = {.by_model = {hidden_states, attention_heads}},
    .parameters = {{"eps", 1e-6, "added to the mean of the squares"}},
    .in_overview = true,
});

}  // namespace
}  // namespace warpgauge::op
