// Norms over the last dimension. With r = 1 / sqrt(mean(x^2) + eps):
//
//   rms_norm(x, w)             = x r w
//   gemma_rms_norm(x, w)       = x r (1 + w)
//   rms_norm_without_weight(x) = x r
//   l2_norm(x)                 = x / max(|x|, 1e-12)

#include "kernels/op/norm.cuh"
#include "kernels/op/row_to_row.cuh"

namespace warpgauge::op {
namespace {

enum class Kind { rms, gemma, unweighted, l2 };

constexpr bool has_weights(Kind kind) { return kind == Kind::rms || kind == Kind::gemma; }

template <class Real>
NormScale<Real> scale_for(Kind kind, const Params& params) {
  return kind == Kind::l2 ? NormScale<Real>{1, 0, static_cast<Real>(1e-24)}
                          : rms_scale<Real>(params);
}

Problem norm_problem(Kind kind, const Params& params) {
  const DType dtype = params.dtype();
  const Shape& shape = row_shape(params);
  const int64_t width = shape.back();
  const NormScale<double> rule = scale_for<double>(kind, params);
  const auto reference = [=] WG_HOST_DEVICE(const Io& io, const Team& team, int64_t row) {
    const auto x = [&](int64_t i) { return io.in(0, row * width + i); };
    const double scale = scale_of_row(rule, team, width, x);
    for (int64_t i = team.first(); i < width; i += team.step()) {
      const double weight = has_weights(kind) ? io.in(1, i) + (kind == Kind::gemma ? 1 : 0) : 1;
      io.expect(0, row * width + i, x(i) * scale * weight);
    }
  };
  // PyTorch rounds 1 + w, and the length of a row, to the type.
  const int roundings = kind == Kind::gemma || kind == Kind::l2 ? 2 : 1;
  const Fill values{.kind = kind == Kind::l2 ? Fill::Kind::nonzero : Fill::Kind::normal,
                    .offset = kind == Kind::l2 ? 0.01F : 0,
                    .reduced_width = width};
  Problem problem{.inputs = {{"x", dtype, shape, values, Layout::strided_rows}},
                  .outputs = {{"y", dtype, shape, {.roundings = roundings, .terms = width}}},
                  .reference = row_reference(row_count(shape), width, reference)};
  if (has_weights(kind)) {
    problem.inputs.push_back(
        {"w", dtype, {width}, {.scale = 0.25F, .offset = kind == Kind::rms ? 1.0F : 0.0F}});
  }
  return problem.streaming(flops(shape, has_weights(kind) ? 4 : 3));
}

template <class T>
struct Norm : RowToRow<T> {
  using Acc = Sum;

  NormScale<float> scale;

  template <class At>
  __device__ void fold(Acc& acc, At /*at*/, const typename At::Chunk& chunk) const {
    add_squares<At::kCount>(acc, [&](int i) { return chunk[i]; });
  }

  [[nodiscard]] __device__ float finish(const Acc& acc) const {
    return fast_rsqrt(scale.under_the_root(acc.total));
  }

  template <class At>
  __device__ void store(At at, const typename At::Chunk& chunk, float r) const {
    at.store_each(this->y[at.row], [&](int i) { return chunk[i] * r; });
  }
};

template <class T>
struct WeightedNorm : Norm<T> {
  float added;  ///< To each weight.
  const T* w;

  /// The weights are fetched beside x: after the reduction, they would cost a second latency.
  template <class At>
  struct Chunks {
    typename At::Chunk x;
    typename At::Chunk w;
  };

  [[nodiscard]] Access access() const {
    return with_shifted(Norm<T>::access(), Rows<const T>(w, 0));
  }

  template <class At>
  [[nodiscard]] __device__ Chunks<At> load(At at) const {
    return {Norm<T>::load(at), at.load_shifted(w)};
  }

  template <class At>
  __device__ void fold(Sum& acc, At at, const Chunks<At>& in) const {
    Norm<T>::fold(acc, at, in.x);
  }

  template <class At>
  __device__ void store(At at, const Chunks<At>& in, float r) const {
    at.store_each(this->y[at.row], [&](int i) { return in.x[i] * fmaf(in.w[i], r, added * r); });
  }
};

Kernel norm_kernel(Kind kind, const Params& params) {
  const auto run = [kind, scale = scale_for<float>(kind, params)](const Call& call) {
    const Tensor& x = call.inputs[0];
    with_float_type(x.dtype, [&]<class T>(T) {
      const Norm<T> norm{{Rows<const T>(x), Rows<T>(call.outputs[0])}, scale};
      if (!has_weights(kind)) return launch_rows(norm, x.rows(), x.width(), call.context);
      const WeightedNorm<T> weighted{norm, kind == Kind::gemma ? 1.0F : 0.0F,
                                     call.inputs[1].as<const T>()};
      launch_rows(weighted, x.rows(), x.width(), call.context);
    });
  };
  return {run, row_workspace_bytes<Sum>(params.shape())};
}

Registration register_norm(Kind kind, const std::string& name, const std::string& summary) {
  return register_operator({
      .name = name,
      .summary = summary + " over each row",
      .bytes_formula = has_weights(kind) ? "(2 n + w) s" : "2 n s",
      .flops_formula = has_weights(kind) ? "4 n" : "3 n",
      .problem = [kind](const Params& params) { return norm_problem(kind, params); },
      .kernel = [kind](const Params& params) { return norm_kernel(kind, params); },
      .shapes = norm_shapes(),
      .parameters = kind == Kind::l2 ? std::vector<Parameter>{} : std::vector{eps_parameter()},
      .in_overview = kind == Kind::rms,
  });
}

const Registration kRms = register_norm(Kind::rms, "rms_norm", "x w / sqrt(mean(x^2) + eps)");
const Registration kGemma =
    register_norm(Kind::gemma, "gemma_rms_norm", "x (1 + w) / sqrt(mean(x^2) + eps)");
const Registration kUnweighted =
    register_norm(Kind::unweighted, "rms_norm_without_weight", "x / sqrt(mean(x^2) + eps)");
const Registration kL2 = register_norm(Kind::l2, "l2_norm", "x / max(sqrt(sum(x^2)), 1e-12)");

}  // namespace
}  // namespace warpgauge::op
