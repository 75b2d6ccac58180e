// gemm/fir: a finite impulse response filter over one long signal.

#include "kernels/gemm/fir/fir.hpp"

#include "core/ceiling_rows.hpp"
#include "kernels/gemm/product_problem.hpp"
#include "measure/check/reference.cuh"

namespace warpgauge::gemm {
namespace {

constexpr int64_t kReferenceSamples = int64_t{1} << 26;

Filter filter_of(const Params& params) {
  if (params.shape().size() != 1) throw usage_error("the shape is the length of the signal");
  const Filter filter{params.dtype(), params.shape()[0], params.integer("taps")};
  if (filter.outputs() < 1) throw usage_error("the signal is shorter than the filter");
  return filter;
}

Problem fir_problem(const Params& params) {
  const Filter filter = filter_of(params);
  const int64_t taps = filter.taps;
  const auto reference = [=] WG_HOST_DEVICE(const Io& io, int64_t i) {
    double total = 0;
    double squares = 0;
    for (int64_t tap = 0; tap < taps; ++tap) {
      const double term = io.in(1, tap) * io.in(0, i + tap);
      total += term;
      squares += term * term;
    }
    io.expect(0, i, total, sqrt(squares));
  };
  const DType dtype = filter.dtype;
  // No tap is so small that its loss would pass.
  const Fill weights{.kind = Fill::Kind::nonzero, .scale = 0.25, .offset = 0.25};
  const Accuracy accuracy{.roundings = 1, .terms = taps, .loss = summing_loss(dtype, taps)};
  Problem problem{.inputs = {{"x", dtype, {filter.samples}}, {"h", dtype, {taps}, weights}},
                  .outputs = {{"y", dtype, {filter.outputs()}, accuracy}},
                  .reference = element_reference(filter.outputs(), reference)};
  problem.streaming(2 * static_cast<double>(filter.outputs()) * static_cast<double>(taps));
  if (dtype != DType::fp32) problem.cost.unit = std::string(kTensorPrefix) + to_string(dtype);
  return problem;
}

std::vector<Params> cases_of(SizeClass size_class, DType /*dtype*/) {
  const auto with = [](int64_t samples, int64_t taps) {
    return Params{{"shape", Shape{samples}}, {"taps", taps}};
  };
  switch (size_class) {
    case SizeClass::quick: return {with(1 << 20, 16), with(kReferenceSamples, 16)};
    case SizeClass::reference: return {with(kReferenceSamples, 16), with(kReferenceSamples, 256)};
    case SizeClass::small:
      return {with(1, 1),          with(5, 3),         with(1000, 1000),   with(8199, 8),
              with(100'003, 33),   with(1 << 20, 127), with(1'000'003, 1), with(1 << 22, 257),
              with(1 << 22, 1024), with(300'000, 4099)};
    case SizeClass::large: return {with((int64_t{1} << 32) + 1001, 16)};
    default: return {};
  }
}

NativeImpl form(std::string name, Kernel (*bind)(const Filter&)) {
  return {std::move(name), [bind](const Params& params) { return bind(filter_of(params)); }};
}

const Registration kFir({
    .name = "gemm/fir",
    .summary = "y[i] = the sum of h[j] x[i + j]; the shape is the length of x",
    .bytes_formula = "(2 n + 1) s",
    .flops_formula = "2 taps (n - taps + 1)",
    .dtypes = {DType::fp16, DType::bf16, DType::fp32},
    .parameters = {{.name = "taps",
                    .initial = int64_t{16},
                    .help = "the length of the filter",
                    .range = IntegerRange{1, 1 << 20}}},
    .sizes = {cases_of},
    .problem = fir_problem,
    .native = {form("cuda", direct_fir_kernel), form("tensor", tensor_fir_kernel),
               form("cublas", cublas_fir_kernel)},
});

}  // namespace
}  // namespace warpgauge::gemm
