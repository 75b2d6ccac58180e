#pragma once

// The steps of read_model. Each starts from a draft that holds what the keys state.

#include <map>
#include <string>
#include <vector>

#include "models/draft.hpp"
#include "models/gguf/layout.hpp"

namespace warpgauge::gguf {

/// heads, kv_heads, head_dim and rotary_dim.
void complete_attention(const Layout& layout, Draft& draft);

/// ffn, its gate and the experts.
void complete_feed_forward(const Layout& layout, Draft& draft);

/// Keeps a layer's attention and dense network only where its tensors have the shapes that the
/// draft gives them, and leaves every other matrix of the file unread.
void check_against_tensors(const Layout& layout, Draft& draft);

/// The windows, caps and scales, once the layers' heads are known.
void read_attention_kinds(const Layout& layout, Draft& draft);

/// The norms, biases and activation.
void read_decoder(const Layout& layout, Decoder& decoder);

/// The types of each matrix that has, in every layer, the shape that the draft's dimensions give
/// it. The others get a note.
std::map<Matrix, std::vector<std::string>> read_matrix_types(const Layout& layout, Draft& draft);

}  // namespace warpgauge::gguf
