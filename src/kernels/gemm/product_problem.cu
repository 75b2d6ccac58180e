#include "kernels/gemm/product_problem.hpp"

#include "kernels/gemm/product_reference.cuh"

namespace warpgauge::gemm {
namespace {

struct ProductTerms {
  Product p;

  [[nodiscard]] WG_HOST_DEVICE double a(const Io& io, int64_t batch, int64_t i, int64_t l) const {
    return p.a_is_transposed ? stored(io, 0, batch * p.k + l, i, p.m)
                             : stored(io, 0, batch * p.m + i, l, p.k);
  }

  [[nodiscard]] WG_HOST_DEVICE double b(const Io& io, int64_t batch, int64_t l, int64_t j) const {
    return p.b_is_transposed ? stored(io, 1, batch * p.n + j, l, p.k)
                             : stored(io, 1, batch * p.k + l, j, p.n);
  }

  WG_HOST_DEVICE void judge(const Io& io, int64_t index, const Dot& dot) const {
    const double kept = p.beta == 0 ? 0 : p.beta * io.in(2, index);
    const double product = p.alpha * dot.sum;
    io.expect(0, index, product + kept,
              fmax(fmax(fabs(p.alpha) * dot.scale(), fabs(product)), fabs(kept)));
  }

  [[nodiscard]] WG_HOST_DEVICE double stored(const Io& io, int input, int64_t row, int64_t column,
                                             int64_t width) const {
    if (p.dtype != DType::int4) return io.in(input, row * width + column);
    const auto pair = static_cast<int>(io.in(input, row * ((width + 1) / 2) + column / 2));
    return column % 2 == 0 ? static_cast<int8_t>(pair * 16) >> 4 : pair >> 4;
  }
};

/// Each rounding of a partial sum adds an independent error, and the partial sums may be several
/// times the size of the terms.
double walk(double unit_roundoff, double steps) { return 4 * unit_roundoff * std::sqrt(steps); }

double loss_of(const Product& product, int64_t terms) {
  constexpr double kPromotionInterval = 128;
  const auto k = static_cast<double>(terms);
  switch (product.accumulator) {
    case AccumulatorType::fp16: return walk(0x1p-11, product.on_cuda_cores ? k : k / 8);
    case AccumulatorType::fast: return 6 * 0x1p-13 * std::sqrt(k);
    case AccumulatorType::promoted: return 6 * 0x1p-13 * std::sqrt(std::min(k, kPromotionInterval));
    default: break;
  }
  // Both keep 11 bits of each factor.
  const bool narrows = product.dtype == DType::tf32 || product.dtype == DType::fp32_via_fp16;
  return summing_loss(product.dtype, terms) + (narrows ? 0x1p-8 : 0);
}

Shape batched(const Product& product, int64_t rows, int64_t width) {
  return product.batch > 1 ? Shape{product.batch, rows, width} : Shape{rows, width};
}

Input factor(const Product& product, const std::string& name, int64_t rows, int64_t width) {
  const Fill bytes{.kind = Fill::Kind::uniform, .offset = -128, .limit = 256};
  return {name, stored_as(product.dtype),
          batched(product, rows, product.dtype == DType::int4 ? ceil_div(width, 2) : width),
          is_floating(product.dtype) ? Fill{} : bytes};
}

}  // namespace

double power_limited_budget_ms(double flops) { return std::clamp(flops * 1.5e-9, 50.0, 1500.0); }

double summing_loss(DType dtype, int64_t terms) {
  const double rounding =
      walk(dtype == DType::fp64 ? 0x1p-53 : 0x1p-24, static_cast<double>(terms));
  if (dtype == DType::fp32 || dtype == DType::fp64) return rounding;
  // Tensor cores truncate the sum once for every 32 bytes of factors, and those errors add up.
  return rounding + 0x1p-23 * static_cast<double>(terms * size_of(dtype)) / 32;
}

Problem product_problem(const Product& product) {
  // Adding a zero loses nothing. Each of the six other terms may cost as much as a whole mma does.
  constexpr int64_t kSparseTerms = 128;
  const auto [m, n, k] = std::array{product.m, product.n, product.k};
  Problem problem{
      .inputs = {factor(product, "a", product.a_is_transposed ? k : m, product.a_width()),
                 factor(product, "b", product.b_is_transposed ? n : k, product.b_width())},
      .outputs = {{"c",
                   product.c_dtype(),
                   batched(product, m, n),
                   {.roundings = 2,
                    .terms = k,
                    .loss = loss_of(product, k),
                    .sparse_loss = loss_of(product, std::min(k, kSparseTerms))}}},
      .reference = product_reference({product.batch, m, n, k}, ProductTerms{product})};
  const bool is_real = is_floating(product.dtype);
  if (is_real) {
    problem.inputs[0].fill.reduced_width = k;
    problem.inputs[0].fill.reduced_step = product.a_is_transposed ? m : 1;
  }
  if (product.c_dtype() == DType::fp16) {
    // alpha A B must fit, with room for beta to work on it.
    const double size = std::abs(product.alpha) * std::sqrt(static_cast<double>(k));
    problem.inputs[1].fill.scale = static_cast<float>(std::min(1.0, 1024 / (size + 1)));
  }
  if (product.beta != 0) {
    const Fill whole{.kind = Fill::Kind::uniform, .offset = -1000, .limit = 2000};
    problem.inputs.push_back(
        {"c", product.c_dtype(), batched(product, m, n), is_real ? Fill{} : whole});
    problem.outputs[0].overwrites = 2;
    if (std::abs(product.beta) >= 1) problem.calls_before_refill = 0;
    if (is_real && std::abs(product.beta) > 1)
      problem.notes = {"beta is above 1, so C may overflow where timed calls repeat on it"};
  }
  problem.streaming(2.0 * static_cast<double>(element_count({product.batch, m, n})) *
                    static_cast<double>(k));
  problem.cost.unit = product.unit();
  problem.budget_ms = power_limited_budget_ms(problem.cost.flops);
  problem.cost.is_integer = !is_real;
  return problem;
}

Problem product_problem(const Product& product, std::vector<Input> inputs, Reference reference) {
  Problem problem = product_problem(product);
  problem.inputs = std::move(inputs);
  problem.reference = std::move(reference);
  problem.streaming(problem.cost.flops).cost.unit = product.unit();
  return problem;
}

}  // namespace warpgauge::gemm
