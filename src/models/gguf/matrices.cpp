#include <algorithm>

#include "core/format.hpp"
#include "core/text.hpp"
#include "models/gguf/rules.hpp"
#include "models/gguf/tensor_types.hpp"
#include "models/matrices.hpp"

namespace warpgauge::gguf {
namespace {

/// The tensor that holds a matrix, and the shape that the dimensions give that tensor. A size is 0
/// where they do not give it.
struct Holder {
  const Tensor* tensor = nullptr;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 1;  ///< The experts that it holds.

  [[nodiscard]] bool fits() const {
    return (rows == 0 || rows == tensor->rows()) &&
           (columns == 0 || columns == tensor->columns()) && tensor->sizes[2] == depth &&
           tensor->sizes[3] == 1;
  }
};

/// Of gate, up or down.
Holder network_holder(Matrix matrix, int64_t layer, const Layout& layout, const Draft& draft,
                      bool is_of_experts) {
  const int64_t depth = is_of_experts ? draft[Dim::experts] : 1;
  const int64_t ffn = draft[is_of_experts ? Dim::expert_ffn : Dim::ffn];
  const int64_t hidden =
      draft[is_of_experts && draft[Dim::expert_hidden] > 0 ? Dim::expert_hidden : Dim::hidden];
  const auto weight = [&](const std::string& name) {
    return layout.weight(layer, "ffn_" + name + (is_of_experts ? "_exps" : ""));
  };
  if (matrix == Matrix::down) return {weight("down"), hidden, ffn, depth};
  for (const Tensor* both : {weight("up"), is_of_experts ? weight("gate_up") : nullptr}) {
    if (both != nullptr && both->rows() == 2 * ffn && weight("gate") == nullptr)
      return {both, 2 * ffn, hidden, depth};
  }
  return {weight(std::string(matrix_name(matrix))), ffn, hidden, depth};
}

Holder holder_of(Matrix matrix, int64_t layer, const Layout& layout, const Draft& draft,
                 bool has_only_experts) {
  const int64_t hidden = draft[Dim::hidden];
  // Each is capped just past the largest size of a tensor, so that their sum cannot overflow.
  const auto width = [&](Dim heads, Dim dim) {
    return std::min(draft[heads] * draft[draft[dim] == 0 ? usual_dim(dim) : dim], kMaxDim + 1);
  };
  const int64_t halves = draft.layer(layer).traits.contains(Trait::gated_queries) ? 2 : 1;
  const int64_t q = halves * width(Dim::heads, Dim::head_dim);
  const int64_t k = width(Dim::kv_heads, Dim::head_dim);
  const int64_t v = width(Dim::kv_heads, Dim::value_dim);
  const auto projection = [&](std::string_view name, int64_t rows) {
    const Tensor* own = layout.weight(layer, name);
    return own ? Holder{own, rows, hidden} : Holder{layout.fused_qkv(layer), q + k + v, hidden};
  };
  switch (matrix) {
    case Matrix::q: return projection("attn_q", q);
    case Matrix::k: return projection("attn_k", k);
    case Matrix::v: return projection("attn_v", v);
    case Matrix::o:
      return {layout.weight(layer, "attn_output"), hidden, width(Dim::heads, Dim::value_dim)};
    case Matrix::gate:
    case Matrix::up:
    case Matrix::down: return network_holder(matrix, layer, layout, draft, has_only_experts);
    case Matrix::head: break;
  }
  const Tensor* own = layout.weight("output");
  return {own ? own : layout.weight("token_embd"), draft[Dim::vocab],
          own ? draft[Dim::output_dim] : hidden};
}

/// Why one shape does not stand for all of `holders`. Empty if it does.
std::string flaw_of(const std::vector<Holder>& holders) {
  const auto lacking = std::ranges::count(holders, nullptr, &Holder::tensor);
  if (lacking == std::ssize(holders)) return "the file has no such tensor";
  if (lacking > 0) return fmt::format("absent from {} of {} layers", lacking, holders.size());
  const Holder& first = holders.front();
  const auto is_like_first = [&](const Holder& other) {
    // One layer may fuse what another keeps apart.
    return other.rows == first.rows ? other.tensor->sizes == first.tensor->sizes
                                    : other.fits() && first.fits();
  };
  if (!std::ranges::all_of(holders, is_like_first)) return "the shape varies by layer";
  if (first.fits()) return {};
  return fmt::format("the shape, {} x {}, does not follow from the dimensions",
                     first.tensor->rows(), first.tensor->columns());
}

}  // namespace

std::map<Matrix, std::vector<std::string>> read_matrix_types(const Layout& layout, Draft& draft) {
  std::map<Matrix, std::vector<std::string>> types;
  if (layout.header().tensors.empty()) return types;
  const bool has_only_experts = draft[Dim::experts] > 0 && !layout.has("ffn_down");
  std::map<std::string, std::vector<std::string>> names_by_flaw;
  for (const Matrix matrix : kMatrices) {
    std::vector<Holder> holders(matrix == Matrix::head ? 1 : layout.layers());
    for (int64_t layer = 0; layer < std::ssize(holders); ++layer) {
      holders[layer] = holder_of(matrix, layer, layout, draft, has_only_experts);
    }
    if (const std::string flaw = flaw_of(holders); !flaw.empty()) {
      names_by_flaw[flaw].emplace_back(matrix_name(matrix));
      continue;
    }
    for (const Holder& holder : holders) types[matrix].push_back(type_name(holder.tensor->type));
  }
  if (types.contains(Matrix::head) && layout.weight("output") == nullptr) {
    draft.note("the head is tied to token_embd.weight, since there is no output.weight");
  }
  for (const auto& [flaw, names] : names_by_flaw) {
    draft.note(fmt::format("no type for {}: {}", join(names, ", "), flaw));
  }
  return types;
}

}  // namespace warpgauge::gguf
