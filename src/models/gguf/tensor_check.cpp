// The tensors have the last word on which matrices each layer has.

#include <algorithm>
#include <array>
#include <set>

#include "core/error.hpp"
#include "core/text.hpp"
#include "models/gguf/rules.hpp"
#include "models/linears.hpp"

namespace warpgauge::gguf {
namespace {

bool has_shape(const Tensor* tensor, int64_t rows, int64_t columns) {
  return tensor != nullptr && tensor->sizes == std::array<int64_t, 4>{columns, rows, 1, 1};
}

/// Whether the layer's tensors are the block's matrices, apart or with all but the last fused.
bool tensors_agree(const Layout& layout, int64_t layer, const Draft& draft, Block block) {
  constexpr std::array kNames{"attn_q",   "attn_k", "attn_v",  "attn_output",
                              "ffn_gate", "ffn_up", "ffn_down"};
  const auto agrees = [&](const Linear& linear) {
    const Tensor* tensor = layout.weight(layer, kNames.at(static_cast<size_t>(linear.matrix)));
    return has_shape(tensor, linear.outputs.size, linear.inputs.size);
  };
  const LayerKind kind = draft.layer(layer);
  std::vector<Linear> linears;
  try {
    linears = linears_of({.dims = kind.dims, .traits = kind.traits}, block);
  } catch (const Error&) {
    return true;  // It gives no shapes, and whatever needs them names the missing key.
  }
  if (std::ranges::all_of(linears, agrees)) return true;
  if (!agrees(linears.back())) return false;
  linears.pop_back();
  int64_t rows = 0;
  for (const Linear& linear : linears) rows += std::min(linear.outputs.size, kMaxDim + 1);
  const Tensor* fused =
      block == Block::attention ? layout.fused_qkv(layer) : layout.weight(layer, "ffn_up");
  return has_shape(fused, rows, linears.front().inputs.size);
}

template <class Test>
std::vector<bool> layers_where(const Layout& layout, Test test) {
  std::vector<bool> by_layer(layout.layers());
  for (int64_t layer = 0; layer < layout.layers(); ++layer) by_layer[layer] = test(layer);
  return by_layer;
}

void check_attention(const Layout& layout, Draft& draft) {
  const auto mark = [&](Trait trait, const auto& test) {
    draft.mark_layers(trait, layers_where(layout, test));
  };
  const auto lacks = [&](int64_t layer, const char* name) {
    return layout.weight(layer, "attn_q") && !layout.weight(layer, name);
  };
  mark(Trait::no_attention, [&](int64_t layer) {
    return !layout.weight(layer, "attn_output") && !layout.weight(layer, "attn_q") &&
           !layout.weight(layer, "attn_q_a") && !layout.fused_qkv(layer);
  });
  if (draft.model().has(Trait::latent_attention)) return;
  mark(Trait::shared_kv,
       [&](int64_t layer) { return lacks(layer, "attn_k") && lacks(layer, "attn_v"); });
  mark(Trait::keys_as_values, [&](int64_t layer) { return lacks(layer, "attn_v"); });
  mark(Trait::gated_queries, [&](int64_t layer) {
    const Tensor* q = layout.weight(layer, "attn_q");
    return q && q->rows() ==
                    2 * draft.in_layer(Dim::heads, layer) * draft.in_layer(Dim::head_dim, layer);
  });
  mark(Trait::unread_attention, [&](int64_t layer) {
    if (tensors_agree(layout, layer, draft, Block::attention)) return false;
    draft.leave_unread("attention whose tensors do not follow from the dimensions");
    return true;
  });
}

void check_dense(const Layout& layout, Draft& draft) {
  draft.mark_layers(
      Trait::no_dense, layers_where(layout, [&](int64_t layer) {
        if (!layout.weight(layer, "ffn_down")) return true;
        if (tensors_agree(layout, layer, draft, Block::dense)) return false;
        draft.leave_unread("networks whose tensors do not follow from the dimensions");
        return true;
      }));
}

/// The layers' other matrices, by the names of their tensors. A router, or a convolution's short
/// filters, is too small to count.
void leave_others_unread(const Layout& layout, Draft& draft) {
  constexpr size_t kMostNames = 16;
  constexpr int64_t kNarrowest = 32;
  const std::set<std::string> read{
      "attn_q",        "attn_k",       "attn_v",           "attn_qkv",      "attn_output",
      "ffn_gate",      "ffn_up",       "ffn_down",         "ffn_gate_exps", "ffn_up_exps",
      "ffn_down_exps", "ffn_gate_inp", "ffn_gate_up_exps", "nextn"};
  std::set<std::string> others;
  for (const auto& [name, tensor] : layout.header().tensors) {
    const std::vector<std::string> words = split(name, ".");  // blk.LAYER.PART.weight
    if (words.size() < 4 || words.front() != "blk" || words.back() != "weight") continue;
    const std::string& part = words[2];
    const bool is_matrix = std::min(tensor.rows(), tensor.columns()) >= kNarrowest;
    if (is_matrix && !read.contains(part) && !part.ends_with("norm") && others.size() < kMostNames)
      others.insert(part);
  }
  for (const std::string& part : others) draft.leave_unread(part);
}

}  // namespace

void check_against_tensors(const Layout& layout, Draft& draft) {
  if (layout.layers() == 0) {
    draft.note(
        "the file has no layer's tensors, so it is assumed that attention is q, k, v and o alone, "
        "and that the feed-forward network has a gate");
    return;
  }
  check_attention(layout, draft);
  check_dense(layout, draft);
  leave_others_unread(layout, draft);
}

}  // namespace warpgauge::gguf
