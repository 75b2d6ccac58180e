#include "models/config_reader.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "models/attention_kinds.hpp"
#include "models/config_keys.hpp"
#include "models/decoder_rules.hpp"
#include "models/formula.hpp"
#include "models/rules.hpp"

namespace warpgauge {
namespace {

bool gives_a_dimension(const Config& config) {
  return std::ranges::any_of(kDims, [&](Dim dim) {
    return std::ranges::any_of(config_keys(dim),
                               [&](auto key) { return !config.sizes(key).empty(); });
  });
}

/// A multimodal config nests its text model. Sizes beside that may be a projector's or a vision
/// model's, so the nested one comes first.
Config text_model_of(const Config& root, Draft& draft) {
  for (const char* key :
       {"text_config", "language_config", "llm_config", "thinker_config.text_config", "decoder"}) {
    if (const auto nested = root.object(key); nested && gives_a_dimension(*nested)) {
      draft.note(fmt::format("the text model is read from {}", key));
      return *nested;
    }
  }
  if (gives_a_dimension(root)) return root;
  throw usage_error("this is not a model's config: it has no hidden_size, nor any other dimension");
}

/// That of the text model, unless the whole model's row adds to it.
Architecture architecture_of(const Config& root, const Config& text_model) {
  const std::string inner = text_model.text("model_type");
  const Architecture outer = find_architecture(root.text("model_type"));
  return inner.empty() || outer.like == inner ? outer : find_architecture(inner);
}

bool is_a_key(const std::string& formula) { return formula.find(' ') == std::string::npos; }

void read_dim(Dim dim, const Config& file, const Architecture& architecture, Draft& draft) {
  const Config config = file.with_defaults(*architecture.defaults);
  const auto own = architecture.dims.find(dim);
  if (own == architecture.dims.end()) {
    draft.read(dim, file, config_keys(dim));
    for (const std::string_view key : config_keys(dim)) {
      if (draft[dim] == 0)
        draft.read_sizes(dim, config.sizes(key), fmt::format("the default {}", key));
    }
    return;
  }
  for (const std::string& formula : own->second) {
    if (draft[dim] != 0) return;
    if (is_a_key(formula)) {
      draft.read(dim, config, {formula});
    } else {
      draft.derive(dim, evaluate({formula}, config, draft).value,
                   fmt::format("{}, as in {}", formula, architecture.name));
    }
  }
}

void read_dims(const Config& root, const Config& file, const Architecture& architecture,
               Draft& draft) {
  // The padded size is that of the tensors.
  draft.read(Dim::vocab, file, {"padded_vocab_size"});
  if (draft[Dim::vocab] == 0 && !file.has("vocab_size")) {
    draft.derive(Dim::vocab, root.size("vocab_size"), "the vocab_size at the top of the file");
  }
  for (const Dim dim : kDims) read_dim(dim, file, architecture, draft);
  for (const Dim dim : kRareDims) read_dim(dim, file, architecture, draft);
  for (const Trait trait : architecture.traits) draft.mark(trait);
  for (const std::string& part : architecture.unread) draft.leave_unread(part);
  if (draft[Dim::embedding_dim] != 0 && draft[Dim::embedding_dim] != draft[Dim::hidden])
    draft.leave_unread("the projection of the embeddings");
}

void note_defaults(const Config& config, const Architecture& architecture, Draft& draft) {
  std::vector<std::string> used = config.defaults_used();
  // Those of experts are read before it is known whether any layer has some.
  if (draft[Dim::experts] == 0) {
    std::erase_if(used, [](const std::string& entry) {
      return entry.starts_with("moe_") || entry.find("experts") != std::string::npos;
    });
  }
  if (used.empty()) return;
  draft.note(fmt::format("the file leaves these to the defaults of {}: {}", architecture.name,
                         join(used, ", ")));
}

}  // namespace

Model read_config(std::string_view text) {
  Draft draft;
  const Config root = Config::parse(text);
  const Config file = text_model_of(root, draft);
  const Architecture architecture = architecture_of(root, file);
  read_dims(root, file, architecture, draft);

  const Config config = file.with_defaults(*architecture.defaults);
  const LayerTypes types = read_layer_types(config, draft[Dim::layers]);
  if (draft[Dim::layers] == 0 && types.lists_every_layer)
    draft.derive(Dim::layers, std::ssize(types.names), "the length of " + types.key);
  complete_attention(config, types, draft);
  complete_feed_forward(config, architecture, types, draft);
  complete_layers(config, architecture, types, draft);
  complete_rotary(config, types, draft);
  read_attention_kinds(file, architecture, types, draft);
  read_decoder(file, architecture.name, draft.decoder());
  draft.decoder().quantization = read_quantization(root.has("quantization_config") ? root : file);

  note_defaults(config, architecture, draft);
  note_assumptions(config, architecture, draft);
  return draft.finish();
}

}  // namespace warpgauge
