#include "models/model.hpp"

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "models/config_keys.hpp"
#include "models/gguf/reader.hpp"

namespace warpgauge {

std::string to_string(Dim dim) {
  constexpr std::array kNames{"hidden",
                              "layers",
                              "heads",
                              "kv_heads",
                              "head_dim",
                              "rotary_dim",
                              "ffn",
                              "vocab",
                              "experts",
                              "experts_per_token",
                              "expert_ffn",
                              "expert_groups",
                              "expert_groups_kept"};
  static_assert(kNames.size() == kDims.size());
  return kNames.at(static_cast<size_t>(dim));
}

std::optional<int64_t> Model::find(Dim dim) const {
  const auto found = dims.find(dim);
  return found == dims.end() ? std::nullopt : std::optional(found->second);
}

int64_t Model::need(Dim dim) const {
  if (const auto value = find(dim)) return *value;
  // Such a file may well have the key, as the width of its experts.
  const bool only_experts = dim == Dim::ffn && dims.contains(Dim::expert_ffn);
  const std::string key = gguf::is_from_gguf(*this)
                              ? fmt::format("the GGUF key {}", gguf::key_of(dim))
                              : std::string(config_keys(dim).front());
  throw unsupported_error(fmt::format("{} does not give {}{}", printable(name), key,
                                      only_experts ? " for a dense layer" : ""));
}

bool Model::has_dense_layers() const {
  return !traits.contains(Trait::unused_ffn) && (find(Dim::ffn) || !find(Dim::expert_ffn));
}

void Model::need_plain_attention() const {
  if (traits.contains(Trait::latent_attention))
    throw unsupported_error("the matrices of latent attention are not read");
}

}  // namespace warpgauge
