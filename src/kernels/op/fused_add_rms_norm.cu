// fused_add_rms_norm(x, residual, w), in place: residual becomes x + residual, and x becomes the
// rms_norm of that sum before it was rounded.

#include "kernels/op/norm.cuh"

namespace warpgauge::op {
namespace {

Problem fused_problem(const Params& params) {
  const DType dtype = params.dtype();
  const Shape& shape = row_shape(params);
  const int64_t width = shape.back();
  const NormScale<double> rule = rms_scale<double>(params);
  const auto reference = [=] WG_HOST_DEVICE(const Io& io, const Team& team, int64_t row) {
    const auto sum = [&](int64_t i) {
      return io.in(0, row * width + i) + io.in(1, row * width + i);
    };
    const double scale = scale_of_row(rule, team, width, sum);
    for (int64_t i = team.first(); i < width; i += team.step()) {
      io.expect(0, row * width + i, sum(i) * scale * io.in(2, i));
      io.expect(1, row * width + i, sum(i));
    }
  };
  constexpr Layout kRows = Layout::strided_rows;
  return Problem{.inputs = {{"x", dtype, shape, {.reduced_width = width}, kRows},
                            {"residual", dtype, shape, {.reduced_width = width}, kRows},
                            {"w", dtype, {width}, {.scale = 0.25F, .offset = 1}}},
                 .outputs = {{"x", dtype, shape, {.roundings = 1, .terms = width}, 0, kRows},
                             {"residual", dtype, shape, {.roundings = 1}, 1, kRows}},
                 .reference = row_reference(row_count(shape), width, reference)}
      .streaming(flops(shape, 5));
}

template <class T>
struct FusedNorm {
  using Element = T;
  using Acc = Sum;

  Rows<T> x;
  Rows<T> residual;
  const T* w;
  NormScale<float> scale;

  template <class At>
  struct Chunks {
    typename At::Chunk x;
    typename At::Chunk residual;
    typename At::Chunk w;

    [[nodiscard]] __device__ float sum(int i) const { return x[i] + residual[i]; }
  };

  [[nodiscard]] Access access() const {
    return with_shifted(access_to(x, residual), Rows<const T>(w, 0));
  }
  [[nodiscard]] __device__ const T* anchor(int64_t row) const { return x[row]; }

  template <class At>
  [[nodiscard]] __device__ Chunks<At> load(At at) const {
    return {at.load(x[at.row]), at.load(residual[at.row]), at.load_shifted(w)};
  }

  template <class At>
  __device__ void fold(Acc& acc, At /*at*/, const Chunks<At>& in) const {
    add_squares<At::kCount>(acc, [&](int i) { return in.sum(i); });
  }

  [[nodiscard]] __device__ float finish(const Acc& acc) const {
    return fast_rsqrt(scale.under_the_root(acc.total));
  }

  template <class At>
  __device__ void store_early(At at, const Chunks<At>& in) const {
    at.store_each(residual[at.row], [&](int i) { return in.sum(i); });
  }

  template <class At>
  __device__ void store(At at, const Chunks<At>& in, float r) const {
    at.store_each(x[at.row], [&](int i) { return in.sum(i) * r * in.w[i]; });
  }
};

/// The form for a decoder's step, which keeps each residual and writes the sum to the next.
struct KeepingNorm : FusedNorm<__nv_bfloat16> {
  Rows<Element> next;

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): the engine calls it by type.
  [[nodiscard]] Access access() const { return std::max(FusedNorm::access(), access_to(x, next)); }

  template <class At>
  __device__ void store_early(At at, const Chunks<At>& in) const {
    at.store_each(next[at.row], [&](int i) { return in.sum(i); });
  }
};

Kernel fused_kernel(const Params& params) {
  const auto run = [scale = rms_scale<float>(params)](const Call& call) {
    const Tensor& x = call.outputs[0];
    with_float_type(x.dtype, [&]<class T>(T) {
      const FusedNorm<T> norm{Rows<T>(x), Rows<T>(call.inputs[1]), call.inputs[2].as<const T>(),
                              scale};
      if (call.outputs[1].data == call.inputs[1].data)
        return launch_rows(norm, x.rows(), x.width(), call.context);
      if constexpr (std::is_same_v<T, KeepingNorm::Element>) {
        launch_rows(KeepingNorm{norm, Rows<T>(call.outputs[1])}, x.rows(), x.width(), call.context);
      } else {
        throw unsupported_error("only in bf16 can the sum go elsewhere than the residual");
      }
    });
  };
  return {run, row_workspace_bytes<Sum>(params.shape())};
}

const Registration kFused = register_operator({
    .name = "fused_add_rms_norm",
    .summary = "residual += x, then x = rms_norm of that sum, in place",
    .bytes_formula = "(4 n + w) s",
    .flops_formula = "5 n",
    .problem = fused_problem,
    .kernel = fused_kernel,
    .shapes = norm_shapes(),
    .parameters = {eps_parameter()},
});

}  // namespace
}  // namespace warpgauge::op
