#include <algorithm>
#include <array>

#include "core/format.hpp"
#include "core/numbers.hpp"
#include "models/rules.hpp"

namespace warpgauge {
namespace {

/// Far above any real multiple of hidden, and small enough that the product fits in 64 bits.
constexpr double kLargestMultiplier = 1000;

/// DeciLM gives each layer a multiplier. Two thirds of it go to each of a gated layer's halves.
std::vector<int64_t> ffn_of_blocks(const Config& config, int64_t hidden) {
  constexpr int64_t kStep = 256;
  std::vector<int64_t> by_layer;
  for (const Config& block : config.objects("block_configs")) {
    const double multiplier = block.factor("ffn.ffn_mult", kLargestMultiplier).value_or(0);
    const auto width = static_cast<int64_t>(2 * multiplier * static_cast<double>(hidden) / 3);
    const bool absent =
        block.flag("ffn.no_op") == true || block.flag("ffn.replace_with_linear") == true;
    by_layer.push_back(absent ? 0 : round_up(width, kStep));
  }
  return by_layer;
}

void complete_width(const Config& config, Draft& draft) {
  constexpr std::array kFourTimesHidden{"bloom",       "codegen", "falcon", "gpt2",
                                        "gpt_bigcode", "gpt_neo", "gptj"};
  const std::string family = config.text("model_type");
  const int64_t hidden = draft[Dim::hidden];
  if (family == "qwen" && draft[Dim::ffn] != 0) {
    draft.derive(Dim::ffn, draft[Dim::ffn] / 2,
                 "intermediate_size / 2, since the first Qwen counts both halves of the gate");
  }
  draft.derive_by_layer(Dim::ffn, ffn_of_blocks(config, hidden),
                        "2/3 x ffn_mult x hidden, rounded up to 256s");
  if (draft[Dim::ffn] != 0) return;
  if (const auto ratio = config.factor("expansion_ratio", kLargestMultiplier)) {
    draft.derive(Dim::ffn, static_cast<int64_t>(static_cast<double>(hidden) * *ratio),
                 fmt::format("hidden x expansion_ratio ({})", *ratio));
  } else if (std::ranges::find(kFourTimesHidden, family) != kFourTimesHidden.end()) {
    draft.derive(Dim::ffn, 4 * hidden, fmt::format("4 x hidden, the default of {}", family));
  }
}

/// A file with experts and one width means the experts' width.
void give_width_to_experts(const Config& config, Draft& draft) {
  const std::string key = draft.source(Dim::ffn);
  if (config.size("expert_layer_period") > 1) {
    draft.derive(Dim::expert_ffn, draft[Dim::ffn], key + ", which dense layers share");
    return;
  }
  draft.derive(Dim::expert_ffn, draft[Dim::ffn], key + ", since the model has experts");
  draft.forget(Dim::ffn);
  draft.read(Dim::ffn, config, {"intermediate_size_mlp"});  // Llama 4.
}

void note_dense_layers(const Config& config, Draft& draft) {
  if (const int64_t dense = config.size("first_k_dense_replace"); dense > 0) {
    draft.note(
        fmt::format("ffn is for the first layers only (first_k_dense_replace is {})", dense));
  } else if (config.size("decoder_sparse_step") == 1 && config.sizes("mlp_only_layers").empty()) {
    draft.note("ffn is declared but unused: every layer has experts");
    draft.mark(Trait::unused_ffn);
  }
}

}  // namespace

void complete_feed_forward(const Config& config, Draft& draft) {
  complete_width(config, draft);
  if (draft[Dim::experts] == 1) {
    draft.note(fmt::format("the model is dense, since {} is 1", draft.source(Dim::experts)));
    for (const Dim dim : {Dim::experts, Dim::experts_per_token, Dim::expert_ffn, Dim::expert_groups,
                          Dim::expert_groups_kept}) {
      draft.forget(dim);
    }
  }
  if (draft[Dim::experts] == 0 || draft[Dim::ffn] == 0) return;
  if (draft[Dim::expert_ffn] == 0) {
    give_width_to_experts(config, draft);
  } else {
    note_dense_layers(config, draft);
  }
}

}  // namespace warpgauge
