#include "kernels/gemm/sizes.hpp"

#include <algorithm>

#include "core/numbers.hpp"
#include "models/linears.hpp"

namespace warpgauge::gemm {
namespace {

/// The outputs of matrices that share an input, side by side.
Side fused_outputs(const std::vector<Linear>& linears) {
  Side sum{"", 0};
  for (auto run = linears.begin(); run != linears.end();) {
    const Side& side = run->outputs;
    const auto end = std::find_if(run, linears.end(),
                                  [&](const Linear& other) { return other.outputs != side; });
    if (!sum.name.empty()) sum.name += " + ";
    sum.name += end - run > 1 ? std::to_string(end - run) + " x " + side.name : side.name;
    sum.size = checked_add(sum.size, checked_mul(end - run, side.size));
    run = end;
  }
  if (sum.name == "heads x head_dim + 2 x kv_heads x head_dim")
    sum.name = "(heads + 2 kv_heads) x head_dim";
  return sum;
}

/// An expert has an even share of the tokens.
Side rows_of(const Model& kind, Block block, int64_t tokens) {
  if (block != Block::expert) return {"tokens", tokens};
  const int64_t routed = checked_mul(tokens, kind.need(Dim::experts_per_token));
  return {"tokens for one expert", ceil_div(routed, kind.need(Dim::router_dim))};
}

/// Every matrix of a block but its last takes the block's input, so they make one product.
std::vector<ModelCase> block_cases(const Model& model, Block block, int64_t tokens, Tokens use) {
  std::vector<ModelCase> cases;
  for (const Model& kind : model.by_kind()) {
    const auto add = [&](const Side& outputs, const Side& inputs) {
      Shape shape{outputs.size, inputs.size};
      std::vector<std::string> dims{outputs.name, inputs.name};
      if (use == Tokens::as_rows) {
        const Side rows = rows_of(kind, block, tokens);
        shape.insert(shape.begin(), rows.size);
        dims.insert(dims.begin(), rows.name);
      }
      cases.push_back({{{"shape", shape}}, dims});
    };
    std::vector<Linear> linears = linears_of(kind, block);
    if (linears.empty()) continue;
    const Linear last = linears.back();
    linears.pop_back();
    if (!linears.empty()) add(fused_outputs(linears), linears.front().inputs);
    add(last.outputs, last.inputs);
  }
  return cases;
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
  for (const Block block : {Block::attention, Block::dense, Block::expert, Block::head}) {
    rules.emplace_back([=](const Model& model, const ModelStep& step) {
      return block_cases(model, block, step.rows(), use);
    });
  }
  rules.emplace_back([](const Model& model, const ModelStep& /*step*/) {
    model.need_every_part();
    return std::vector<ModelCase>{};
  });
  return rules;
}

std::vector<ModelCase> expert_layers(const Model& model, const ModelStep& step) {
  std::vector<ModelCase> cases;
  for (const Model& kind : model.by_kind()) {
    const std::vector<Linear> linears = linears_of(kind, Block::expert);
    if (linears.empty()) continue;
    if (kind.has(Trait::ungated)) throw unsupported_error("the experts have no gate");
    const Side& hidden = linears.front().inputs;
    const Side& ffn = linears.front().outputs;
    cases.push_back({{{"shape", Shape{step.rows(), hidden.size, ffn.size}},
                      {"experts", kind.need(Dim::experts)},
                      {"k", kind.need(Dim::experts_per_token)}},
                     {"tokens", hidden.name, ffn.name}});
  }
  return cases;
}

}  // namespace warpgauge::gemm
