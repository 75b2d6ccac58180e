#pragma once

// What a config leaves to its model's code. Each rule starts from a draft that holds the keys of
// config_keys and the row of the architecture, and follows the Python class of the family.

#include "models/architecture.hpp"
#include "models/config.hpp"
#include "models/draft.hpp"
#include "models/layer_types.hpp"

namespace warpgauge {

/// kv_heads and head_dim, and the form that attention takes.
void complete_attention(const Config& config, const LayerTypes& types, Draft& draft);

/// ffn, its gate and the experts.
void complete_feed_forward(const Config& config, const Architecture& architecture,
                           const LayerTypes& types, Draft& draft);

/// The layers that have sizes of their own, or lack a matrix.
void complete_layers(const Config& config, const Architecture& architecture,
                     const LayerTypes& types, Draft& draft);

/// rotary_dim, from each layer's head_dim.
void complete_rotary(const Config& config, const LayerTypes& types, Draft& draft);

/// For an architecture that is not known: all that the shapes take for granted.
void note_assumptions(const Config& config, const Architecture& architecture, Draft& draft);

}  // namespace warpgauge
