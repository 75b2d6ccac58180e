#pragma once

// What a config leaves to its model's code. Each rule starts from a draft that holds the keys of
// config_keys, and follows the Python class that the family ships with.

#include "models/config.hpp"
#include "models/draft.hpp"

namespace warpgauge {

/// kv_heads, head_dim and rotary_dim.
void complete_attention(const Config& config, Draft& draft);

/// ffn and the experts.
void complete_feed_forward(const Config& config, Draft& draft);

}  // namespace warpgauge
