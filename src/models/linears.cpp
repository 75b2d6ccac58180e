#include "models/linears.hpp"

namespace warpgauge {
namespace {

Side product(const Side& a, const Side& b) { return {a.name + " x " + b.name, a.size * b.size}; }

std::vector<Linear> attention(const Model& kind) {
  if (kind.has(Trait::no_attention) || kind.has(Trait::unread_attention) ||
      kind.has(Trait::latent_attention)) {
    return {};
  }
  const Side heads = side_of(kind, Dim::heads);
  const Side head_dim = side_of(kind, Dim::head_dim);
  const Side kv_heads = side_of(kind, Dim::kv_heads);
  const Side value_dim = side_of(kind, Dim::value_dim);
  const Side hidden = side_of(kind, Dim::hidden);
  Side queries = product(heads, head_dim);
  if (kind.has(Trait::gated_queries)) queries = product({"2", 2}, queries);

  std::vector<Linear> linears{{Matrix::q, queries, hidden}};
  if (!kind.has(Trait::shared_kv)) {
    linears.push_back({Matrix::k, product(kv_heads, head_dim), hidden});
    if (!kind.has(Trait::keys_as_values))
      linears.push_back({Matrix::v, product(kv_heads, value_dim), hidden});
  }
  linears.push_back({Matrix::o, hidden, product(heads, value_dim)});
  return linears;
}

std::vector<Linear> feed_forward(const Model& kind, Dim inner_dim, Dim outer_dim) {
  const Side inner = side_of(kind, inner_dim);
  const Side outer = side_of(kind, outer_dim);
  std::vector<Linear> linears;
  if (!kind.has(Trait::ungated)) linears.push_back({Matrix::gate, inner, outer});
  linears.push_back({Matrix::up, inner, outer});
  linears.push_back({Matrix::down, outer, inner});
  return linears;
}

}  // namespace

Side side_of(const Model& model, Dim dim) {
  return {to_string(model.find(dim) ? dim : usual_dim(dim)), model.need(dim)};
}

std::vector<Linear> linears_of(const Model& kind, Block block) {
  switch (block) {
    case Block::attention: return attention(kind);
    case Block::dense:
      if (kind.has(Trait::no_dense)) return {};
      return feed_forward(kind, Dim::ffn, Dim::hidden);
    case Block::expert:
      if (!kind.has_experts()) return {};
      return feed_forward(kind, Dim::expert_ffn, Dim::expert_hidden);
    case Block::head: break;
  }
  return {{Matrix::head, side_of(kind, Dim::vocab), side_of(kind, Dim::output_dim)}};
}

}  // namespace warpgauge
