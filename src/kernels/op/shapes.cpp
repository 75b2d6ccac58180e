#include "kernels/op/shapes.hpp"

#include <algorithm>

#include "core/numbers.hpp"
#include "models/model.hpp"

namespace warpgauge::op {
namespace {

/// A decoder samples from this many rows of logits at most.
constexpr int64_t kMostLogitRows = 256;

std::vector<Shape> at_widths(const std::vector<int64_t>& row_counts,
                             const std::vector<int64_t>& widths) {
  std::vector<Shape> shapes;
  for (const int64_t width : widths) {
    for (const int64_t rows : row_counts) {
      const Shape shape{width == kReferenceVocabulary ? std::min(rows, kMostLogitRows) : rows,
                        width};
      if (std::ranges::find(shapes, shape) == shapes.end()) shapes.push_back(shape);
    }
  }
  return shapes;
}

std::vector<Shape> small_shapes() {
  return {// Powers of two.
          {1, 64},
          {64, 64},
          {1, 8192},
          {32, 1024},
          {1024, 1024},
          {4096, 4096},
          {8192, 8192},
          {64, 65'536},
          {262'144, 64},
          {1'048'576, 8},
          {4, 4'194'304},
          {32, 512, 2048},
          // Other multiples of a vector.
          {7, 768},
          {1000, 1000},
          {3000, 3584},
          {8192, 5120},
          {2048, 14'336},
          {50'000, 96},
          {96, 128'256},
          {8, 12, 197, 384},
          // Unaligned rows.
          {1, 1},
          {3, 5},
          {4'000'000, 1},
          {1'000'003, 7},
          {100'000, 33},
          {20'000, 250},
          {8191, 1023},
          {16'384, 4097},
          {4096, 6841},
          {128, 50'257},
          {3, 1'000'003}};
}

/// Thirty sizes evenly spread from 5 to 40 GB. The inner dimensions take turns.
std::vector<Shape> large_shapes(DType dtype) {
  constexpr int64_t kCount = 30;
  constexpr int64_t kLeastBytes = 5'050'000'000;
  constexpr int64_t kMostBytes = 39'900'000'000;
  const std::vector<Shape> inner{{4096},   {32, 128}, {8192},          {4097},   {16, 64, 512},
                                 {12'288}, {1000},    {8, 4, 16, 768}, {65'536}, {151'936}};
  std::vector<Shape> shapes;
  for (int64_t i = 0; i < kCount; ++i) {
    Shape& shape = shapes.emplace_back(inner[i % inner.size()]);
    const int64_t size_bytes = kLeastBytes + (kMostBytes - kLeastBytes) * i / (kCount - 1);
    shape.insert(shape.begin(), size_bytes / size_in_bytes(dtype, shape));
  }
  return shapes;
}

std::vector<Shape> shapes_of(SizeClass size_class, DType dtype,
                             const std::vector<int64_t>& widths) {
  switch (size_class) {
    case SizeClass::quick: return at_widths({16, 256, 2048, 16'384}, widths);
    case SizeClass::reference: return at_widths({16'384, 16}, widths);
    case SizeClass::small: return small_shapes();
    case SizeClass::large: return large_shapes(dtype);
    default: return {};
  }
}

std::vector<ModelCase> matrix(int64_t rows, int64_t width, std::vector<std::string> dims) {
  return {{{{"shape", Shape{rows, width}}}, std::move(dims)}};
}

}  // namespace

Sizes sizes(ShapeRules rules) {
  const auto by_class = [rules](SizeClass size_class, DType dtype) {
    std::vector<Params> cases;
    for (const Shape& shape : shapes_of(size_class, dtype, rules.widths)) {
      cases.push_back(rules.adapt ? rules.adapt(shape) : Params{{"shape", shape}});
      if (rules.reference_dtype && size_class == SizeClass::reference && dtype == DType::fp16) {
        cases.back().set("dtype", to_string(*rules.reference_dtype));
      }
    }
    return cases;
  };
  return {by_class, std::move(rules.by_model)};
}

std::vector<ModelCase> hidden_states(const Model& model, int64_t tokens) {
  return matrix(tokens, model.need(Dim::hidden), {"tokens", "hidden"});
}

std::vector<ModelCase> attention_heads(const Model& model, int64_t tokens) {
  return matrix(checked_mul(tokens, model.need(Dim::heads)), model.need(Dim::head_dim),
                {"tokens x heads", "head_dim"});
}

std::vector<ModelCase> attention_scores(const Model& model, int64_t tokens) {
  constexpr int64_t kMostQueries = 512;
  return matrix(model.need(Dim::heads) * std::min(tokens, kMostQueries), tokens,
                {"heads x queries", "tokens"});
}

std::vector<ModelCase> logits(const Model& model, int64_t tokens) {
  return matrix(std::min(tokens, kMostLogitRows), model.need(Dim::vocab),
                {"sampled tokens", "vocab"});
}

std::vector<ModelCase> gate_and_up(const Model& model, int64_t tokens) {
  if (model.find(Dim::expert_ffn) && !model.find(Dim::ffn)) return {};
  return matrix(tokens, 2 * model.need(Dim::ffn), {"tokens", "2 x ffn"});
}

std::vector<ModelCase> expert_gate_and_up(const Model& model, int64_t tokens) {
  if (!model.find(Dim::experts)) return {};
  return matrix(checked_mul(tokens, model.need(Dim::experts_per_token)),
                2 * model.need(Dim::expert_ffn), {"tokens x experts_per_token", "2 x expert_ffn"});
}

std::vector<ModelCase> embedding_rows(const Model& model, int64_t tokens) {
  std::vector<ModelCase> cases = hidden_states(model, tokens);
  cases.front().params.set("vocab", model.need(Dim::vocab));
  return cases;
}

std::vector<ModelCase> token_positions(const Model& /*model*/, int64_t tokens) {
  return {{{{"shape", Shape{tokens}}}, {"tokens"}}};
}

std::vector<ModelCase> queries_and_keys(const Model& model, int64_t tokens) {
  const Params params{{"shape", Shape{tokens, model.need(Dim::heads), model.need(Dim::head_dim)}},
                      {"kv_heads", model.need(Dim::kv_heads)},
                      {"rotary_dim", model.need(Dim::rotary_dim)}};
  return {{params, {"tokens", "heads", "head_dim"}}};
}

std::vector<ModelCase> router_logits(const Model& model, int64_t tokens) {
  if (!model.find(Dim::experts)) return {};
  std::vector<ModelCase> cases = matrix(tokens, model.need(Dim::experts), {"tokens", "experts"});
  const int64_t groups = model.find(Dim::expert_groups).value_or(1);
  cases.front().params.update({{"k", model.need(Dim::experts_per_token)},
                               {"groups", groups},
                               {"keep", groups > 1 ? model.need(Dim::expert_groups_kept) : 1}});
  return cases;
}

}  // namespace warpgauge::op
