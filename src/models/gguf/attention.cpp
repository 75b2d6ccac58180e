#include <algorithm>
#include <array>

#include "core/text.hpp"
#include "models/gguf/reader.hpp"
#include "models/gguf/rules.hpp"

namespace warpgauge::gguf {
namespace {

/// Of one layer. Each is 0 if it is not known.
struct Heads {
  int64_t heads = 0;
  int64_t kv_heads = 0;
  int64_t head_dim = 0;
};

/// The width of all the queries of a layer, and of all its keys.
struct Widths {
  int64_t q = 0;
  int64_t k = 0;
};

int64_t whole_quotient(int64_t value, int64_t divisor) {
  return divisor > 0 && value % divisor == 0 ? value / divisor : 0;
}

int64_t in_layer(const std::vector<int64_t>& values, int64_t layer) {
  if (values.size() == 1) return values.front();
  return layer < std::ssize(values) ? values[layer] : 0;
}

Widths widths_of(const Layout& layout, int64_t layer) {
  const Tensor* o = layout.weight(layer, "attn_output");
  if (const Tensor* q = layout.weight(layer, "attn_q")) {
    const Tensor* k = layout.weight(layer, "attn_k");
    // Qwen3-Next keeps a gate for the output in the same tensor as the queries.
    const bool has_gate = o != nullptr && q->rows() == 2 * o->columns();
    return {.q = has_gate ? o->columns() : q->rows(), .k = k ? k->rows() : 0};
  }
  const Tensor* fused = layout.fused_qkv(layer);
  if (!fused || !o || fused->rows() <= o->columns()) return {};
  return {.q = o->columns(), .k = whole_quotient(fused->rows() - o->columns(), 2)};
}

/// A width is a product, so one factor has to come from the keys. That is the count of heads,
/// unless the width of the keys bears out the stated head_dim.
Heads heads_from(Widths widths, Heads stated) {
  const bool confirmed = widths.k > 0 && widths.k == stated.kv_heads * stated.head_dim;
  const int64_t by_heads = whole_quotient(widths.q, stated.heads);
  const int64_t head_dim = confirmed || by_heads == 0 ? stated.head_dim : by_heads;
  const int64_t heads = whole_quotient(widths.q, head_dim);
  if (heads == 0) return {};
  return {.heads = heads, .kv_heads = whole_quotient(widths.k, head_dim), .head_dim = head_dim};
}

void correct_from_tensors(const Layout& layout, Draft& draft) {
  const std::vector<int64_t> stated_heads = layout.sizes(key_of(Dim::heads));
  const std::vector<int64_t> stated_kv_heads = layout.sizes(key_of(Dim::kv_heads));
  const std::vector<int64_t> stated_head_dim = layout.sizes(key_of(Dim::head_dim));
  // Where values are not as wide as keys, the output's width says nothing of the queries'.
  const std::vector<int64_t> value_dim = layout.sizes("attention.value_length");
  if (!value_dim.empty() && !stated_head_dim.empty() && value_dim != stated_head_dim) {
    draft.read_sizes(Dim::value_dim, value_dim, printable(layout.key("attention.value_length")));
    return;
  }

  std::vector<int64_t> heads;
  std::vector<int64_t> kv_heads;
  std::vector<int64_t> head_dim;
  for (int64_t layer = 0; layer < layout.layers(); ++layer) {
    const Heads found =
        heads_from(widths_of(layout, layer), {.heads = in_layer(stated_heads, layer),
                                              .kv_heads = in_layer(stated_kv_heads, layer),
                                              .head_dim = in_layer(stated_head_dim, layer)});
    heads.push_back(found.heads);
    // A layer that shares an earlier one's keys has heads of them, and no tensor.
    const bool shares_keys = found.heads > 0 && widths_of(layout, layer).k == 0;
    kv_heads.push_back(shares_keys ? draft.in_layer(Dim::kv_heads, layer) : found.kv_heads);
    head_dim.push_back(found.head_dim);
  }
  draft.correct(Dim::heads, heads, "the width of the queries / head_dim");
  draft.correct(Dim::head_dim, head_dim, "the width of the queries / heads");
  draft.correct(Dim::kv_heads, kv_heads, "the width of the keys / head_dim");
}

/// With key_length_mla, the usual keys describe the compressed cache as one wide head.
void complete_latent_heads(const Layout& layout, Draft& draft) {
  const int64_t head_dim = layout.size("attention.key_length_mla");
  if (head_dim == 0) return;
  draft.derive(Dim::head_dim, head_dim, "key_length_mla, a query or key of latent attention");
  draft.derive(Dim::kv_heads, draft[Dim::heads], "heads, since the attention is latent");
}

/// Many rotary models have no key that says so, which leaves ruling the others out.
bool is_rotary(const Layout& layout) {
  constexpr std::array kOtherPositions{
      "bert",       "bloom",          "gpt2",   "jais",      "jamba", "jina-bert-v2", "mpt",
      "nemotron_h", "nemotron_h_moe", "refact", "starcoder", "t5",    "t5encoder"};
  if (layout.weight("position_embd")) return false;
  if (layout.header().keys.contains(layout.key("attention.max_alibi_bias"))) return false;
  return std::ranges::find(kOtherPositions, layout.architecture()) == kOtherPositions.end();
}

void complete_rotary_dim(const Layout& layout, Draft& draft) {
  const int64_t head_dim = draft[Dim::head_dim];
  if (head_dim == 0) return;
  if (!is_rotary(layout)) {
    draft.forget(Dim::rotary_dim);
    draft.mark(Trait::no_rotary);
    draft.note("there is no rotary_dim: this model does not use rotary embeddings");
  } else if (draft[Dim::rotary_dim] == 0) {
    draft.derive_by_layer(Dim::rotary_dim, draft.by_layer(Dim::head_dim),
                          "head_dim, since the file gives no smaller part");
  } else {
    std::vector<int64_t> within_head = draft.by_layer(Dim::head_dim);
    for (size_t layer = 0; layer < within_head.size(); ++layer)
      within_head[layer] = std::min(within_head[layer], draft.in_layer(Dim::rotary_dim, layer));
    draft.correct(Dim::rotary_dim, within_head, "head_dim");
  }
}

}  // namespace

void complete_attention(const Layout& layout, Draft& draft) {
  if (layout.size("attention.kv_lora_rank") > 0) {
    draft.mark(Trait::latent_attention);
    draft.leave_unread("latent attention");
    complete_latent_heads(layout, draft);
  } else {
    correct_from_tensors(layout, draft);
  }
  if (draft[Dim::kv_heads] == 0) {
    draft.derive_by_layer(Dim::kv_heads, draft.by_layer(Dim::heads),
                          "heads, since the file gives no head_count_kv");
  }
  if (draft[Dim::head_dim] == 0) {
    draft.derive(Dim::head_dim, whole_quotient(draft[Dim::hidden], draft[Dim::heads]),
                 "hidden / heads, since the file gives none");
  }
  complete_rotary_dim(layout, draft);
}

}  // namespace warpgauge::gguf
