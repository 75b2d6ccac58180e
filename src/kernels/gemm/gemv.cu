// gemm/gemv: y = A x. It is a reduction of each row of A, and so uses the operators' engine.

#include "kernels/gemm/cublas.hpp"
#include "kernels/gemm/product_problem.hpp"
#include "kernels/gemm/sizes.hpp"
#include "kernels/op/engine/rows.cuh"
#include "measure/check/reference.cuh"
#include "measure/timing/candidates.hpp"

namespace warpgauge::gemm {
namespace {

const Shape& matrix_shape(const Params& params) {
  const Shape& shape = params.shape();
  if (shape.size() != 2 || element_count(shape) == 0)
    throw usage_error("the shape is that of A, MxK, each at least 1");
  return shape;
}

Problem gemv_problem(const Params& params) {
  const Shape& shape = matrix_shape(params);
  const int64_t rows = shape[0];
  const int64_t width = shape[1];
  const auto reference = [=] WG_HOST_DEVICE(const Io& io, const Team& team, int64_t row) {
    double total = 0;
    double squares = 0;
    for (int64_t i = team.first(); i < width; i += team.step()) {
      const double term = io.in(0, row * width + i) * io.in(1, i);
      total += term;
      squares += term * term;
    }
    total = team.sum(total);
    squares = team.sum(squares);
    if (team.leads()) io.expect(0, row, total, sqrt(squares));
  };
  // The sum must fit in fp16, and no x is so small that it hides a lost element of A.
  const float scale = std::min(1.0F, 2048 / std::sqrt(static_cast<float>(width)));
  const DType dtype = params.dtype();
  const Accuracy accuracy{.roundings = 1, .terms = width, .loss = summing_loss(dtype, width)};
  return Problem{
      .inputs =
          {{"a", dtype, shape, {.scale = scale, .reduced_width = width}, Layout::strided_rows},
           {"x", dtype, {width}, {.kind = Fill::Kind::nonzero, .scale = 0.5, .offset = 0.5}}},
      .outputs = {{"y", dtype, {rows}, accuracy}},
      .reference = row_reference(rows, width, reference)}
      .streaming(2 * static_cast<double>(element_count(shape)));
}

template <class T>
struct RowDot {
  using Element = T;
  using Acc = Sum;

  template <class At>
  struct Factors {
    typename At::Chunk a;
    typename At::Chunk x;
  };

  op::Rows<const T> a;
  op::Rows<const T> x;
  T* y;

  [[nodiscard]] op::Access access() const { return with_shifted(access_to(a), x); }
  [[nodiscard]] __device__ const T* anchor(int64_t row) const { return a[row]; }

  template <class At>
  [[nodiscard]] __device__ Factors<At> load(At at) const {
    return {at.load(a[at.row]), at.load_shifted(x.data)};
  }

  template <class At, class Loaded>
  __device__ void fold(Acc& acc, At /*at*/, const Loaded& loaded) const {
    unrolled<At::kCount>([&](int i) { acc.total += loaded.a[i] * loaded.x[i]; });
  }

  __device__ void emit(int64_t row, const Acc& acc) const { y[row] = static_cast<T>(acc.total); }
};

void launch_gemv(const Call& call) {
  const Tensor& a = call.inputs[0];
  with_float_type(a.dtype, [&]<class T>(T) {
    const RowDot<T> dot{
        op::Rows<const T>(a), {call.inputs[1].as<const T>(), 0}, call.outputs[0].as<T>()};
    op::launch_rows(dot, a.rows(), a.width(), call.context);
  });
}

/// As a linear layer on one token, x A', which is the form that cuBLASLt is tuned for.
Kernel cublas_gemv(const Params& params) {
  const Shape& shape = matrix_shape(params);
  const Product product{.dtype = params.dtype(), .m = 1, .n = shape[0], .k = shape[1]};
  return for_each_candidate(cublas_kernel(product), [](Kernel& kernel) {
    kernel.launch = [multiply = kernel.launch](Call call) {
      std::swap(call.inputs[0], call.inputs[1]);
      multiply(call);
    };
    kernel.notes.clear();
  });
}

std::vector<Shape> shapes_of(SizeClass size_class) {
  switch (size_class) {
    case SizeClass::quick: return {{4096, 4096}, {16'384, 16'384}};
    case SizeClass::reference: return {{16'384, 16'384}, {4096, 4096}};
    case SizeClass::small:
      return {{1, 1},       {3, 5},       {1000, 1001},  {1024, 4096},    {12'288, 4096},
              {4096, 4097}, {65'536, 64}, {100'000, 33}, {16, 1'048'576}, {151'936, 4096}};
    case SizeClass::large: return {{65'536, 65'544}, {1'048'576, 8192}};
    default: return {};
  }
}

const Registration kGemv({
    .name = "gemm/gemv",
    .summary = "y = A x; the shape is that of A, MxK",
    .bytes_formula = "(M K + M + K) s",
    .flops_formula = "2 M K",
    .dtypes = {DType::fp16, DType::bf16, DType::fp32},
    .sizes = {by_shapes(shapes_of), linear_layers(Tokens::ignored)},
    .problem = gemv_problem,
    .native = {{"cuda",
                [](const Params& params) {
                  return Kernel{launch_gemv, op::row_workspace_bytes<Sum>(params.shape())};
                }},
               {"cublas", cublas_gemv}},
});

}  // namespace
}  // namespace warpgauge::gemm
