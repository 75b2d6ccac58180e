// quant/mmvq: quantised weights times vectors that are first quantised to Q8_1.

#include <cmath>
#include <string>

#include "kernels/quant/blocks.cuh"
#include "kernels/quant/random_blocks.hpp"
#include "kernels/quant/sizes.hpp"
#include "kernels/quant/tiers.hpp"
#include "measure/ceilings.hpp"
#include "measure/check/reference.cuh"
#include "measure/timing/in_turn.hpp"

namespace warpgauge::quant {
namespace {

/// It covers fp32 sums of a million terms.
constexpr double kLoss = 0x1p-13;
/// A kernel may take a block's offset times Q8_1's `s`, which is rounded to fp16. So that term
/// counts this many times in the size of a sum.
constexpr double kWeightOfOffsets = 32;

/// One element of a product, from the vector that the product was really given.
template <Format kFormat>
struct ProductReference {
  Product product;
  int64_t x_at;

  WG_HOST_DEVICE void operator()(const Io& io, const Team& team, int64_t element) const {
    const int64_t first = element / product.rows * product.width;
    const uint8_t* row = io.packed<uint8_t>(product.input) + product.weights_at +
                         element % product.rows * product.row_bytes();
    double total = 0;
    double squares = 0;
    for (int64_t at = team.first() * kBlock; at < product.width; at += team.step() * kBlock) {
      float values[kBlock];
      for (int i = 0; i < kBlock; ++i) {
        values[i] = static_cast<float>(x_at < 0 ? io.in(0, first + at + i)
                                                : io.out(0, x_at + first + at + i));
      }
      const ActivationBlock x = quantise_block(values);
      double offsets = 0;
      for (int i = 0; i < kBlock; ++i) {
        const Weight weight = weight_at<kFormat>(row, static_cast<unsigned>(at) + i);
        const double value = double{__half2float(x.d)} * x.codes[i];
        const double term = (double{weight.step} * weight.code - weight.offset) * value;
        total += term;
        squares += term * term;
        offsets += kWeightOfOffsets * weight.offset * value;
      }
      squares += offsets * offsets;
    }
    total = team.sum(total);
    squares = team.sum(squares);
    if (team.leads()) io.expect(0, product.y_at + element, total, sqrt(squares));
  }
};

Reference chain_reference(const Chain& chain) {
  std::vector<Reference> parts;
  for (const Stage& stage : chain.stages) {
    for (const Product& product : stage.products) {
      with_format(product.format, [&](auto tag) {
        parts.push_back(row_reference(int64_t{chain.batch} * product.rows, product.width / 2,
                                      ProductReference<decltype(tag)::value>{product, stage.x_at}));
      });
    }
  }
  return in_turn(parts);
}

/// The weights' variance is 1 over the stages' mean width, so values keep their size from layer to
/// layer.
Input weights_input(const Chain& chain, const WeightTensor& tensor) {
  double log_widths = 0;
  for (const Stage& stage : chain.stages) log_widths += std::log(stage.width());
  const double variance = std::exp(-log_widths / static_cast<double>(chain.stages.size()));
  const int64_t rows = chain.stages.size() > 1 ? 1 : chain.stages[0].products[0].rows;
  const std::string name =
      chain.tensors.size() > 1 ? std::string("w_") + info_of(tensor.format).name : "w";
  return random_blocks(name, tensor.format, {rows, tensor.size_bytes / rows}, variance);
}

Problem mmvq_problem(const Params& params) {
  const Chain chain = chain_of(params);
  const bool is_token = chain.stages.size() > 1;
  const int width = chain.stages.front().width();
  Problem problem{
      .inputs = {{"x", DType::fp32, {chain.batch, width}, {.reduced_width = is_token ? 0 : width}}},
      .outputs = {{"y",
                   DType::fp32,
                   is_token ? Shape{chain.outputs}
                            : Shape{chain.batch, chain.outputs / chain.batch},
                   {.roundings = 1, .terms = chain.widest(), .loss = kLoss}}},
      .reference = chain_reference(chain)};
  for (const WeightTensor& tensor : chain.tensors)
    problem.inputs.push_back(weights_input(chain, tensor));
  double weights = 0;
  for (const Stage& stage : chain.stages) {
    for (const Product& product : stage.products) weights += 1.0 * product.rows * product.width;
  }
  problem.streaming(2 * weights * chain.batch);
  problem.cost.unit = std::string(kTensorPrefix) + to_string(DType::int8);
  problem.cost.is_integer = true;
  // The naive tier would take a second for a graph of such calls, and each empties L2 anyway.
  problem.is_long_running = weights > 0x1p32;
  if (!is_token) return problem;
  problem.cost.tokens = chain.batch;
  problem.notes = {
      std::to_string(chain.products()) + " products in " + std::to_string(chain.stages.size()) +
      " stages, with the quantising of activations; attention and norms are not included"};
  return problem;
}

NativeImpl tier(std::string name, Kernel (*bind)(const Chain&)) {
  return {std::move(name), [bind](const Params& params) { return bind(chain_of(params)); }};
}

const Registration kMmvq({
    .name = "quant/mmvq",
    .summary = "quantised weights times Q8_1 vectors: one matrix, ROWSxWIDTH, or a whole token",
    .bytes_formula = "the weights' blocks + 4 batch (width + rows)",
    .flops_formula = "2 batch rows width",
    .parameters = chain_parameters(),
    .sizes = chain_sizes(),
    .problem = mmvq_problem,
    .native = {tier("naive", naive_kernel), tier("warp", warp_kernel), tier("ptx", ptx_kernel)},
    .in_overview = true,
    .overview_values = {{"format", "q4_0"}},
    .resolve = resolve_chain,
});

}  // namespace
}  // namespace warpgauge::quant
