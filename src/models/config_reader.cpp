#include "models/config_reader.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/format.hpp"
#include "models/config_keys.hpp"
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

}  // namespace

Model read_config(std::string_view text) {
  Draft draft;
  const Config root = Config::parse(text);
  const Config config = text_model_of(root, draft);

  // The padded size is that of the tensors.
  draft.read(Dim::vocab, config, {"padded_vocab_size"});
  for (const Dim dim : kDims) draft.read(dim, config, config_keys(dim));
  if (draft[Dim::vocab] == 0) {
    draft.derive(Dim::vocab, root.size("vocab_size"), "the vocab_size at the top of the file");
  }
  complete_attention(config, draft);
  complete_feed_forward(config, draft);

  draft.check_parts();
  return draft.model();
}

}  // namespace warpgauge
