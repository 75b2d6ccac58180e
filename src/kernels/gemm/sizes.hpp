#pragma once

// Where the cases of this group come from.

#include <functional>
#include <vector>

#include "measure/spec/benchmark.hpp"

namespace warpgauge::gemm {

/// Size classes that differ in their shapes alone.
std::function<std::vector<Params>(SizeClass, DType)> by_shapes(
    std::vector<Shape> (*shapes_of)(SizeClass));

enum class Tokens {
  as_rows,  ///< [tokens, outputs, inputs].
  ignored,  ///< [outputs, inputs].
};

/// A rule for each linear layer of a transformer. Those that share an input are one product.
std::vector<ModelRule> linear_layers(Tokens use);

/// [tokens, hidden, ffn], with `experts` and `k`, for each kind of layer that has experts.
std::vector<ModelCase> expert_layers(const Model& model, const ModelStep& step);

}  // namespace warpgauge::gemm
