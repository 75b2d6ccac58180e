#pragma once

// What each layer's attention computes: its window, its cap and its scale.

#include "models/architecture.hpp"
#include "models/config.hpp"
#include "models/draft.hpp"
#include "models/layer_types.hpp"

namespace warpgauge {

/// The draft must have its dimensions and traits. A key that cannot be read costs the model its
/// attention alone.
void read_attention_kinds(const Config& file, const Architecture& architecture,
                          const LayerTypes& types, Draft& draft);

}  // namespace warpgauge
