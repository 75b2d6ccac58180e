#include <algorithm>
#include <array>

#include "core/format.hpp"
#include "core/text.hpp"
#include "models/rules.hpp"

namespace warpgauge {
namespace {

bool looks_like_a_size(const std::string& key) {
  constexpr std::array kEndings{"_size", "_dim", "_dims", "_rank", "_heads", "_experts", "_width"};
  constexpr std::array kOtherSizes{"window", "chunk", "patch", "image", "kernel", "block", "ep_"};
  const auto ends_it = [&](const char* ending) { return key.ends_with(ending); };
  const auto is_in_it = [&](const char* word) { return key.find(word) != std::string::npos; };
  return std::ranges::any_of(kEndings, ends_it) && std::ranges::none_of(kOtherSizes, is_in_it);
}

std::vector<std::string> assumptions_of(const Config& config, const Draft& draft) {
  const Model& model = draft.model();
  std::vector<std::string> assumed;
  if (draft[Dim::heads] != 0 && !model.has(Trait::latent_attention)) {
    assumed.emplace_back(model.has(Trait::gated_queries)
                             ? "attention is q with its gate, k, v and o"
                             : "attention is q, k, v and o alone");
  }
  if (draft[Dim::rotary_dim] != 0 && !config.has("rope_theta") && !config.has("rope_parameters"))
    assumed.emplace_back("positions are rotary");
  if (draft[Dim::ffn] + draft[Dim::expert_ffn] != 0) {
    assumed.emplace_back(model.has(Trait::ungated)
                             ? "the feed-forward network has no gate, as its activation suggests"
                             : "the feed-forward network has a gate");
  }
  if (draft[Dim::experts] != 0) {
    assumed.emplace_back(model.has(Trait::no_dense) ? "no layer is dense"
                                                    : "ffn is the width of a dense layer");
  }
  assumed.emplace_back("the head is vocab x hidden");
  assumed.emplace_back("layers differ only where a note says so");
  return assumed;
}

}  // namespace

void note_assumptions(const Config& config, const Architecture& architecture, Draft& draft) {
  constexpr size_t kMostKeysShown = 12;
  if (architecture.is_known) return;
  const std::string cause =
      architecture.name.empty()
          ? "the file gives no model_type"
          : fmt::format("the architecture {} is not known", quote(architecture.name));
  draft.note(fmt::format("{}, so it is assumed that {}", cause,
                         join(assumptions_of(config, draft), "; ")));

  std::vector<std::string> keys;
  for (const std::string& key : config.unread_numbers()) {
    if (looks_like_a_size(key) && keys.size() <= kMostKeysShown)
      keys.push_back(keys.size() < kMostKeysShown ? quote(key) : "and more");
  }
  if (!keys.empty())
    draft.note("these sizes are assumed to change none of the shapes: " + join(keys, ", "));
}

}  // namespace warpgauge
