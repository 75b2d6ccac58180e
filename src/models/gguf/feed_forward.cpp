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
  if (draft[Dim::experts] > 1) return;
  for (const Dim dim : kDims) {
    if (dim >= Dim::experts) draft.forget(dim);
  }
}

}  // namespace

void complete_feed_forward(const Layout& layout, Draft& draft) {
  const std::vector<int64_t> dense = layout.sizes_of("ffn_down", 0);
  draft.correct(Dim::ffn, dense, "the width of ffn_down");
  complete_experts(layout, draft);
  if (draft[Dim::experts] == 0 || draft[Dim::ffn] == 0) return;

  if (draft[Dim::expert_ffn] == 0) {
    draft.derive(Dim::expert_ffn, draft[Dim::ffn],
                 draft.source(Dim::ffn) + ", since the model has experts");
  }
  if (const int64_t layers = count_present(dense); layers > 0) {
    draft.note(fmt::format("ffn is for the dense layers, {} of {}", layers, dense.size()));
  } else if (draft[Dim::ffn] == draft[Dim::expert_ffn]) {
    draft.forget(Dim::ffn);
  } else if (!dense.empty()) {
    draft.note("ffn is declared but unused: no layer is dense");
  }
}

}  // namespace warpgauge::gguf
