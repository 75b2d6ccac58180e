#include <algorithm>
#include <map>
#include <set>

#include "core/format.hpp"
#include "core/numbers.hpp"
#include "core/text.hpp"
#include "models/rules.hpp"

namespace warpgauge {
namespace {

/// Many rotary models have no key that says so, which leaves ruling the others out.
bool is_rotary(const Config& config, const Draft& draft) {
  if (config.flag("attn_config.rope") == true) return true;
  if (config.flag("alibi") == true || config.flag("attn_config.alibi") == true) return false;
  if (const std::string kind = to_lower(config.text("position_embedding_type")); !kind.empty()) {
    return kind.starts_with("rope") || kind.starts_with("rotary");
  }
  return !config.has_null("rope_parameters.rope_theta") && !draft.model().has(Trait::no_rotary);
}

struct Fraction {
  double value = 1;
  std::string rule;  ///< Empty for the whole head.
};

Fraction rotated_fraction(const Config& config, const std::string& layer_type) {
  const std::string own = "rope_parameters." + layer_type;
  // Proportional RoPE passes over the whole head, with angles of 0 past the fraction.
  if (config.text(own + ".rope_type") == "proportional") return {};
  const std::string own_key = own + ".partial_rotary_factor";
  const std::string_view key = config.first_of(
      {own_key, "rope_parameters.partial_rotary_factor", "rope_scaling.partial_rotary_factor",
       "partial_rotary_factor", "rotary_pct", "rope_pct", "rotary_emb_fraction"});
  if (key.empty()) return {};
  const double value = config.factor(key, 1).value_or(1);
  return {value, fmt::format("head_dim x {} ({})", key, value)};
}

}  // namespace

void complete_rotary(const Config& config, const LayerTypes& types, Draft& draft) {
  if (draft[Dim::rotary_dim] != 0) return draft.unmark(Trait::no_rotary);
  if (draft[Dim::head_dim] == 0) return;
  if (!is_rotary(config, draft)) {
    draft.mark(Trait::no_rotary);
    draft.note("there is no rotary_dim: this model does not use rotary embeddings");
    return;
  }
  draft.unmark(Trait::no_rotary);

  std::map<std::string, Fraction> by_type;
  std::set<std::string> rules;
  std::vector<int64_t> by_layer;
  const size_t layers = std::max(types.size(), draft.by_layer(Dim::head_dim).size());
  for (size_t layer = 0; layer < layers; ++layer) {
    const std::string& type = types.names[layer % types.size()];
    if (!by_type.contains(type)) by_type[type] = rotated_fraction(config, type);
    const Fraction& fraction = by_type.at(type);
    if (!fraction.rule.empty()) rules.insert(fraction.rule);
    const int64_t head_dim = draft.in_layer(Dim::head_dim, layer);
    const auto part = static_cast<int64_t>(static_cast<double>(head_dim) * fraction.value);
    // Elements rotate in pairs, so an odd part takes one more.
    by_layer.push_back(std::min(round_up(part, 2), head_dim));
  }
  if (std::ranges::max(by_layer) == 0) draft.mark(Trait::no_rotary);
  draft.derive_by_layer(Dim::rotary_dim, by_layer,
                        rules.empty() ? "head_dim, since the file gives no smaller part"
                                      : join({rules.begin(), rules.end()}, ", or "));
}

}  // namespace warpgauge
