#include "kernels/gemm/sizes.hpp"

#include <optional>

#include "core/numbers.hpp"
#include "models/side.hpp"

namespace warpgauge::gemm {
namespace {

struct Layer {
  Side outputs;
  Side inputs;
  Side rows;
};

using Layers = std::vector<Layer>;

Layers attention(const Model& model, int64_t tokens) {
  model.need_plain_attention();
  const int64_t heads = model.need(Dim::heads);
  const int64_t head_dim = model.need(Dim::head_dim);
  const Side fused{"(heads + 2 kv_heads) x head_dim",
                   checked_mul(heads + 2 * model.need(Dim::kv_heads), head_dim)};
  return {
      {fused, side_of(model, Dim::hidden), {"tokens", tokens}},
      {side_of(model, Dim::hidden), {"heads x head_dim", heads * head_dim}, {"tokens", tokens}}};
}

Layers up_and_down(const Model& model, Dim width, const Side& rows) {
  return {{{"2 x " + to_string(width), 2 * model.need(width)}, side_of(model, Dim::hidden), rows},
          {side_of(model, Dim::hidden), side_of(model, width), rows}};
}

Layers feed_forward(const Model& model, int64_t tokens) {
  if (!model.has_dense_layers()) return {};
  return up_and_down(model, Dim::ffn, {"tokens", tokens});
}

/// One expert's, with an even share of the tokens.
Layers experts(const Model& model, int64_t tokens) {
  if (!model.find(Dim::experts)) return {};
  const int64_t share =
      ceil_div(checked_mul(tokens, model.need(Dim::experts_per_token)), model.need(Dim::experts));
  return up_and_down(model, Dim::expert_ffn, {"tokens for one expert", share});
}

Layers head(const Model& model, int64_t tokens) {
  return {{side_of(model, Dim::vocab), side_of(model, Dim::hidden), {"tokens", tokens}}};
}

ModelCase case_of(const Layer& layer, Tokens use) {
  Shape shape{layer.outputs.size, layer.inputs.size};
  std::vector<std::string> dims{layer.outputs.name, layer.inputs.name};
  if (use == Tokens::as_rows) {
    shape.insert(shape.begin(), layer.rows.size);
    dims.insert(dims.begin(), layer.rows.name);
  }
  return {{{"shape", shape}}, dims};
}

}  // namespace

std::function<std::vector<Params>(SizeClass, DType)> by_shapes(
    std::vector<Shape> (*shapes_of)(SizeClass)) {
  return [shapes_of](SizeClass size_class, DType) {
    std::vector<Params> cases;
    for (const Shape& shape : shapes_of(size_class)) cases.push_back({{"shape", shape}});
    return cases;
  };
}

std::vector<ModelRule> linear_layers(Tokens use) {
  std::vector<ModelRule> rules;
  for (const auto part : {attention, feed_forward, experts, head}) {
    rules.emplace_back([=](const Model& model, int64_t tokens) {
      std::vector<ModelCase> cases;
      for (const Layer& layer : part(model, tokens)) cases.push_back(case_of(layer, use));
      return cases;
    });
  }
  return rules;
}

}  // namespace warpgauge::gemm
