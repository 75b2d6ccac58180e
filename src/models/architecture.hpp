#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "models/model.hpp"

namespace warpgauge {

/// For each dimension, the formulas that may give it. The first that applies wins.
using Formulas = std::map<Dim, std::vector<std::string>>;

/// A row's "attention". docs/models.md describes the fields.
struct AttentionRules {
  const nlohmann::ordered_json* defaults = nullptr;  ///< It is never null.
  std::vector<std::string> window;                   ///< Formulas.
  std::string local_layers;
  std::string other;
  bool is_encoder = false;
};

/// What a model's code says and its config does not: a row of data/architectures.json.
struct Architecture {
  std::string name;  ///< The config's model_type.
  bool is_known = false;
  std::string like;  ///< The row that this one adds to, if any.
  /// Values for keys that a file leaves out. It is never null.
  const nlohmann::ordered_json* defaults = nullptr;
  Formulas dims;          ///< In place of config_keys.
  Formulas sliding_dims;  ///< Where the layers with a sliding window differ.
  Formulas full_dims;     ///< Where the others do.
  std::set<Trait> traits;
  std::set<std::string> unread;
  AttentionRules attention;
};

/// One that the table lacks has only what all rows share.
Architecture find_architecture(std::string_view model_type);

}  // namespace warpgauge
