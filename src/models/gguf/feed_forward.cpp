#include <algorithm>

#include "core/format.hpp"
#include "models/gguf/rules.hpp"

namespace warpgauge::gguf {
namespace {

int64_t count_present(const std::vector<int64_t>& by_layer) {
  return std::ssize(by_layer) - std::ranges::count(by_layer, 0);
}

void complete_experts(const Layout& layout, Draft& draft) {
  draft.correct(Dim::experts, layout.sizes_of("ffn_down_exps", 2), "the depth of ffn_down_exps");
  draft.correct(Dim::expert_ffn, layout.sizes_of("ffn_down_exps", 0), "the width of ffn_down_exps");
  // The first Mixtral files have a tensor for each expert.
  draft.correct(Dim::expert_ffn, layout.sizes_of("ffn_down.0", 0), "the width of ffn_down.0");
  if (draft[Dim::experts] > 1) {
    draft.correct(Dim::expert_hidden, layout.sizes_of("ffn_down_exps", 1),
                  "the rows of ffn_down_exps");
    return;
  }
  for (const Dim dim : kDims) {
    if (dim >= Dim::experts) draft.forget(dim);
  }
}

/// A gate is a tensor of its own, or the other half of up.
bool has_gate(const Layout& layout) {
  for (const char* name : {"ffn_gate", "ffn_gate_exps", "ffn_gate_up_exps", "ffn_gate.0"}) {
    if (layout.has(name)) return true;
  }
  for (int64_t layer = 0; layer < layout.layers(); ++layer) {
    for (const std::string ending : {"", "_exps"}) {
      const Tensor* up = layout.weight(layer, "ffn_up" + ending);
      const Tensor* down = layout.weight(layer, "ffn_down" + ending);
      if (up && down) return up->rows() == 2 * down->columns();
    }
  }
  return true;
}

}  // namespace

void complete_feed_forward(const Layout& layout, Draft& draft) {
  const std::vector<int64_t> dense = layout.sizes_of("ffn_down", 0);
  draft.correct(Dim::ffn, dense, "the width of ffn_down");
  complete_experts(layout, draft);
  if (!has_gate(layout)) draft.mark(Trait::ungated);
  if (draft[Dim::experts] == 0) return;
  // Without tensors, only this key shows that there are dense layers.
  const bool has_dense =
      dense.empty() ? layout.size("leading_dense_block_count") > 0 : count_present(dense) > 0;
  if (!has_dense) draft.mark(Trait::no_dense);
  if (draft[Dim::ffn] == 0) return;

  if (draft[Dim::expert_ffn] == 0) {
    draft.derive(Dim::expert_ffn, draft[Dim::ffn],
                 draft.source(Dim::ffn) + ", since the model has experts");
  }
  if (const int64_t layers = count_present(dense); layers > 0) {
    draft.note(fmt::format("ffn is for the dense layers, {} of {}", layers, dense.size()));
  } else if (!has_dense && draft[Dim::ffn] == draft[Dim::expert_ffn]) {
    draft.forget(Dim::ffn);
  } else if (!has_dense) {
    draft.note("ffn is declared but unused: no layer is dense");
  }
}

}  // namespace warpgauge::gguf
