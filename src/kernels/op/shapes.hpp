#pragma once

// The size classes that operators share, and the shapes that a model gives them.

#include <functional>
#include <vector>

#include "measure/benchmark.hpp"

namespace warpgauge::op {

constexpr int64_t kReferenceWidth = 4096;
constexpr int64_t kReferenceVocabulary = 151'936;

/// How an operator's classes differ from the common ones.
struct ShapeRules {
  /// The rows of its quick and reference cases have these widths.
  std::vector<int64_t> widths{kReferenceWidth};
  /// Makes a common shape one that the operator takes, and may add parameters.
  std::function<Params(Shape, DType)> adapt;
  std::vector<ModelRule> by_model;
};

Sizes sizes(ShapeRules rules);

/// [tokens, hidden].
std::vector<ModelCase> hidden_states(const Model& model, int64_t tokens);

/// [tokens x heads, head_dim].
std::vector<ModelCase> attention_heads(const Model& model, int64_t tokens);

/// [heads x min(tokens, 512), tokens].
std::vector<ModelCase> attention_scores(const Model& model, int64_t tokens);

/// [min(tokens, 256), vocab].
std::vector<ModelCase> logits(const Model& model, int64_t tokens);

/// [tokens, 2 ffn].
std::vector<ModelCase> gate_and_up(const Model& model, int64_t tokens);

/// [tokens x experts_per_token, 2 expert_ffn].
std::vector<ModelCase> expert_gate_and_up(const Model& model, int64_t tokens);

}  // namespace warpgauge::op
