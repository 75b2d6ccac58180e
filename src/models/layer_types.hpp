#pragma once

// Which layers are of which type, from the many keys in which configs say so.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "models/config.hpp"

namespace warpgauge {

struct LayerTypes {
  /// As in Transformers' `layer_types`: "full_attention", "mamba". There is at least one.
  std::vector<std::string> names;
  std::string key;  ///< Empty if none says, and then every layer has full attention.
  bool lists_every_layer = false;

  [[nodiscard]] size_t size() const { return names.size(); }
  [[nodiscard]] bool has_attention(size_t layer) const;
  [[nodiscard]] bool is_sliding(size_t layer) const;
};

/// `layers` is 0 if the file gives no count.
LayerTypes read_layer_types(const Config& config, int64_t layers);

/// Whether each layer has experts. Nothing if no key says.
std::optional<std::vector<bool>> read_expert_layers(const Config& config, const LayerTypes& types);

}  // namespace warpgauge
