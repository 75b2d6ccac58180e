#include "models/decoder_rules.hpp"

#include <algorithm>
#include <set>

#include "core/data_files.hpp"
#include "core/error.hpp"
#include "core/format.hpp"
#include "core/json.hpp"
#include "core/text.hpp"

namespace warpgauge {
namespace {

/// The file, in which each row now also has all that it takes from the row that it is like.
const Json& table() {
  static const Json resolved = [] {
    Json file = parse_json(data_file("decoders.json"));
    Json& rows = file.at("decoders");
    for (Json& row : rows) {
      Json whole =
          row.contains("like") ? rows.at(row.at("like").get<std::string>()) : file.at("common");
      whole.merge_patch(row);
      row = whole;
    }
    return file;
  }();
  return resolved;
}

void read_activation(const Config& config, const Json& row, Decoder& decoder) {
  const std::string name = config.text(row.at("activation").get<std::string>());
  decoder.uses_gelu = name == "gelu_pytorch_tanh" || name == "gelu_new" ||
                      (name == "gelu" && row.value("gelu_is_tanh", false));
  if (!decoder.uses_gelu && name != "silu" && name != "swish")
    decoder.other.insert("the activation " + quote(name));
}

void read_row(const Config& config, const Json& row, Decoder& decoder) {
  constexpr double kLargestCap = 1e6;
  const auto flag = [&](const char* name) {
    const Json rule = row.value(name, Json(false));
    return rule.is_string() ? config.flag(rule.get<std::string>()) == true : rule.get<bool>();
  };
  decoder.has_bias = flag("has_bias");
  decoder.has_head_norms = flag("has_head_norms");
  decoder.has_post_norms = flag("has_post_norms");
  decoder.has_local_rotary = flag("has_local_rotary");
  decoder.renormalizes = flag("renormalizes");
  decoder.is_tied = config.flag("tie_word_embeddings") == true;
  decoder.eps = config.factor("rms_norm_eps", 1).value_or(0);
  if (decoder.eps == 0) decoder.other.insert("norms without an rms_norm_eps");
  if (row.contains("logit_cap")) {
    decoder.logit_cap =
        config.factor(row.at("logit_cap").get<std::string>(), kLargestCap).value_or(0);
  }
  read_activation(config, row, decoder);
  for (const auto& [key, what] : row.at("refused").items()) {
    if (config.flag(key) == true) decoder.other.insert(what.get<std::string>());
  }
}

/// As llm-compressor writes it.
Quantization compressed_tensors(const Config& config, Quantization found) {
  const std::optional<Config> group = config.object("config_groups.group_0");
  if (!group || config.has("config_groups.group_1")) return found;
  const auto bits = group->integer("weights.num_bits");
  const std::string type = group->text("weights.type");
  if (bits == 4 && type == "int" && !group->has("input_activations")) {
    found.group = group->integer("weights.group_size").value_or(0);
    if (found.group > 0) found.kind = Quantization::Kind::int4_groups;
  }
  if (bits == 8 && type == "float" &&
      group->sizes("weights.block_structure") == std::vector<int64_t>{128, 128}) {
    found.kind = Quantization::Kind::fp8_blocks;
  }
  return found;
}

void add_traits(const Model& layer, std::set<std::string>& found) {
  for (const auto& [trait, what] : {std::pair{Trait::no_attention, "layers without attention"},
                                    {Trait::gated_queries, "a gate on the output of attention"},
                                    {Trait::keys_as_values, "keys that serve as values"},
                                    {Trait::shared_kv, "layers that share keys and values"},
                                    {Trait::ungated, "a feed-forward network without a gate"}}) {
    if (layer.has(trait)) found.insert(what);
  }
  if (layer.has(Trait::dense_beside_experts) && layer.has_experts())
    found.insert("a dense network beside the experts");
  if (layer.has(Trait::no_attention) || layer.has(Trait::latent_attention)) return;
  if (layer.has(Trait::no_rotary)) {
    found.insert("attention without rotary embeddings");
  } else if (layer.find(Dim::rotary_dim) != layer.find(Dim::head_dim)) {
    found.insert("partial rotary embeddings");
  }
}

}  // namespace

void read_decoder(const Config& config, const std::string& model_type, Decoder& decoder) {
  const Json& rows = table().at("decoders");
  const auto row = rows.find(model_type);
  if (row == rows.end()) {
    if (std::ranges::count(table().at("with_layer_norm"), Json(model_type)) > 0)
      decoder.other.insert("LayerNorm");
    decoder.other.insert(model_type.empty() ? "an architecture that the file does not name"
                                            : "the architecture " + quote(model_type));
    return;
  }
  try {
    read_row(config.with_defaults(row->at("defaults")), *row, decoder);
  } catch (const Error& error) {
    decoder.other.insert(std::string("layers whose ") + error.what());
  }
}

Quantization read_quantization(const Config& config) {
  using enum Quantization::Kind;
  const std::optional<Config> own = config.object("quantization_config");
  if (!own) return {};
  Quantization found{.kind = other, .method = to_lower(own->text("quant_method"))};
  try {
    if (found.method == "compressed-tensors") return compressed_tensors(*own, found);
    if (found.method == "fp8" && own->sizes("weight_block_size") == std::vector<int64_t>{128, 128})
      found.kind = fp8_blocks;
  } catch (const Error&) {
    return found;  // Blocks that cannot be read are of another kind.
  }
  found.group = own->integer("group_size").value_or(0);
  if ((found.method == "awq" || found.method == "gptq") && own->integer("bits") == 4 &&
      found.group > 0) {
    found.kind = int4_groups;
  }
  return found;
}

std::vector<std::string> unlike_a_decoder(const Model& model) {
  std::set<std::string> found = model.decoder.other;
  found.insert(model.unread.begin(), model.unread.end());
  found.insert(model.other_attention.begin(), model.other_attention.end());
  for (const Model& layer : model.by_kind()) add_traits(layer, found);
  if (model.find(Dim::expert_groups).value_or(1) > 1) found.insert("groups of experts");
  for (const Dim dim : kRareDims) {
    if (model.find(dim) && dim != Dim::value_dim)
      found.insert(fmt::format("{} other than {}", to_string(dim), to_string(usual_dim(dim))));
  }
  std::set<int64_t> windows;
  bool differs = !model.kinds.empty() || (model.has_experts() && !model.has(Trait::no_dense));
  for (AttentionKind kind : model.attention) {
    if (!kind.is_causal) found.insert("attention that is not causal");
    if (kind.chunk > 0) found.insert("attention in chunks");
    if (kind.window > 0) windows.insert(kind.window);
    kind.window = model.attention.front().window;
    kind.chunk = model.attention.front().chunk;
    differs = differs || kind != model.attention.front();
  }
  if (differs || windows.size() > 1) found.insert("layers that differ");
  return {found.begin(), found.end()};
}

}  // namespace warpgauge
