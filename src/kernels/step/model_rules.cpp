#include "kernels/step/model_rules.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "core/format.hpp"
#include "core/numbers.hpp"
#include "core/text.hpp"
#include "models/decoder_rules.hpp"
#include "models/matrices.hpp"

namespace warpgauge::step {
namespace {

Storage storage_in_file(const Model& model) {
  if (model.find(Dim::experts) && !model.has(Trait::no_dense))
    throw unsupported_error("the types of experts are read only where no layer is dense");
  std::set<std::string> types;
  for (const Matrix matrix : kMatrices) {
    const auto found = model.matrix_types.find(matrix);
    if (found == model.matrix_types.end())
      throw unsupported_error(fmt::format("the file gives no type for {}", matrix_name(matrix)));
    types.insert(found->second.begin(), found->second.end());
  }
  if (types == std::set<std::string>{"bf16"}) return {"bf16"};
  if (types.contains("bf16"))
    throw unsupported_error("there is no kernel for a file that mixes bf16 with other types");
  const std::vector<std::string> known = quant::format_names();
  for (const std::string& type : types) {
    if (std::ranges::count(known, type) == 0)
      throw unsupported_error("there is no kernel for the file's type " + quote(type));
  }
  return {join({types.begin(), types.end()}, "+"), Weights::gguf};
}

std::vector<std::vector<quant::Format>> types_of(const Model& model, const Storage& storage) {
  std::vector<std::vector<quant::Format>> types;
  for (const Matrix matrix : kMatrices) {
    std::vector<quant::Format>& by_layer = types.emplace_back();
    if (storage.format) {
      by_layer.assign(matrix == Matrix::head ? 1 : model.need(Dim::layers), *storage.format);
      continue;
    }
    for (const std::string& type : model.matrix_types.at(matrix))
      by_layer.push_back(quant::parse_format(type));
  }
  return types;
}

/// "10" from "10101".
std::string shortest_period(const std::string& pattern) {
  size_t period = 1;
  while (period < pattern.size() && !pattern.starts_with(pattern.substr(period))) ++period;
  return pattern.substr(0, period);
}

int64_t share_of(int64_t whole, int64_t ranks, const char* what) {
  if (whole % ranks == 0) return whole / ranks;
  throw usage_error(fmt::format("{} ranks cannot share {} {} evenly", ranks, whole, what));
}

}  // namespace

std::vector<std::string> storage_names() {
  std::vector<std::string> names = quant::format_names();
  names.insert(names.begin(), {"bf16", "fp8", "w4a16"});
  return names;
}

Storage parse_storage(const std::string& name) {
  const std::string lower = to_lower(trim(name));
  if (lower == "bf16") return {lower};
  if (lower == "fp8") return {lower, Weights::fp8};
  if (lower == "w4a16") return {lower, Weights::w4a16};
  if (std::ranges::count(storage_names(), lower) == 0) {
    throw usage_error(fmt::format("there is no kernel for {}, only for {}", quote(name),
                                  join(storage_names(), ", ")));
  }
  return {.name = lower, .weights = Weights::gguf, .format = quant::parse_format(lower)};
}

Storage own_storage(const Model& model) {
  if (model.has(Trait::from_gguf)) return storage_in_file(model);
  const auto& [kind, group, method] = model.decoder.quantization;
  switch (kind) {
    case Quantization::Kind::none: return parse_storage("bf16");
    case Quantization::Kind::fp8_blocks: return parse_storage("fp8");
    case Quantization::Kind::int4_groups:
      return {group == Storage().group ? "w4a16" : fmt::format("w4a16-g{}", group), Weights::w4a16,
              group};
    case Quantization::Kind::other: break;
  }
  throw unsupported_error(
      fmt::format("its quantization_config ({}) is neither fp8 in blocks of 128 x 128 nor 4-bit "
                  "weights in groups",
                  quote(method)));
}

Step step_for(const Model& model, Phase phase, const Storage& storage) {
  if (const std::vector<std::string> unlike = unlike_a_decoder(model); !unlike.empty())
    throw unsupported_error("a step cannot run these: " + printable(join(unlike, "; ")));
  model.need_plain_attention();
  const Decoder& decoder = model.decoder;
  const AttentionKind& attention = model.attention.front();
  const bool has_experts = model.has_experts();
  Step step{.phase = phase,
            .layers = model.need(Dim::layers),
            .hidden = model.need(Dim::hidden),
            .heads = attention.heads,
            .kv_heads = attention.kv_heads,
            .head_dim = attention.head_dim,
            .ffn = model.need(has_experts ? Dim::expert_ffn : Dim::ffn),
            .vocab = model.need(Dim::vocab),
            .experts = has_experts ? model.need(Dim::experts) : 0,
            .top_k = has_experts ? model.need(Dim::experts_per_token) : 0,
            .renormalize = decoder.renormalizes,
            .has_bias = decoder.has_bias,
            .has_head_norms = decoder.has_head_norms,
            .has_post_norms = decoder.has_post_norms,
            .uses_gelu = decoder.uses_gelu,
            .eps = decoder.eps,
            .scale = attention.scale > 0 ? attention.scale : 1 / std::sqrt(attention.head_dim),
            .softcap = attention.softcap,
            .logit_cap = decoder.logit_cap,
            .window = std::ranges::max(model.attention, {}, &AttentionKind::window).window,
            .local = shortest_period(decoder.local),
            .rotary_tables = decoder.has_local_rotary ? 2 : 1,
            .weights = storage.weights,
            .group = storage.group};
  if (storage.weights == Weights::gguf) step.types = types_of(model, storage);
  return step;
}

Step one_rank_of(Step step, int64_t ranks) {
  if (ranks == 1) return step;
  // As in vLLM, ranks that outnumber the KV heads hold copies, and the vocabulary is padded.
  constexpr int64_t kVocabPadding = 64;
  step.heads = share_of(step.heads, ranks, "heads");
  step.kv_heads = ranks % step.kv_heads == 0 ? 1 : share_of(step.kv_heads, ranks, "KV heads");
  step.ffn = share_of(step.ffn, ranks, "columns of the feed-forward network");
  step.vocab = round_up(step.vocab, std::lcm(kVocabPadding, ranks)) / ranks;
  return step;
}

Step first_layers_of(Step step, int64_t layers) {
  step.layers = layers;
  for (std::vector<quant::Format>& by_layer : step.types)
    by_layer.resize(std::min<size_t>(by_layer.size(), layers));
  return step;
}

std::vector<ModelRule> model_rules(Phase phase) {
  return {[phase](const Model& model, const ModelStep& given) -> std::vector<ModelCase> {
    if (phase == Phase::prefill && given.context > 0)
      throw unsupported_error("a whole prefill starts from an empty cache");
    // What no storage would help comes first.
    (void)step_for(model, phase, {});
    Step step = step_for(model, phase, own_storage(model));
    step.batch = given.batch;
    step.length = given.context > 0 ? given.context : given.tokens;
    return {{params_of(step), {"batch", phase == Phase::decode ? "context" : "tokens"}}};
  }};
}

}  // namespace warpgauge::step
