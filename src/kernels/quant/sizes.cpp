#include "kernels/quant/sizes.hpp"

#include <algorithm>
#include <set>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "kernels/quant/chain.hpp"
#include "models/matrices.hpp"
#include "models/side.hpp"

namespace warpgauge::quant {
namespace {

constexpr const char* kDefaultModel = "qwen3-8b";

struct Sides {
  Side rows;
  Side width;

  [[nodiscard]] Shape shape() const { return {rows.size, width.size}; }
};

Side heads_of(const Model& model, Dim dim) {
  model.need_plain_attention();
  return {to_string(dim) + " x head_dim", model.need(dim) * model.need(Dim::head_dim)};
}

Sides sides_of(const Model& model, Matrix matrix, Dim ffn = Dim::ffn) {
  const Side hidden = side_of(model, Dim::hidden);
  switch (matrix) {
    case Matrix::q: return {heads_of(model, Dim::heads), hidden};
    case Matrix::k:
    case Matrix::v: return {heads_of(model, Dim::kv_heads), hidden};
    case Matrix::o: return {hidden, heads_of(model, Dim::heads)};
    case Matrix::gate:
    case Matrix::up: return {side_of(model, ffn), hidden};
    case Matrix::down: return {hidden, side_of(model, ffn)};
    default: return {side_of(model, Dim::vocab), hidden};
  }
}

/// A dense layer's and one expert's. A GGUF file's types are not the experts'.
std::vector<Sides> forms_of(const Model& model, Matrix matrix) {
  if (matrix < Matrix::gate || matrix > Matrix::down) return {sides_of(model, matrix)};
  std::vector<Sides> forms;
  if (model.has_dense_layers()) forms.push_back(sides_of(model, matrix));
  if (model.find(Dim::expert_ffn) && model.matrix_types.empty())
    forms.push_back(sides_of(model, matrix, Dim::expert_ffn));
  return forms;
}

std::vector<std::string> formats_of(const Model& model, Matrix matrix) {
  if (model.matrix_types.empty()) return format_names();
  const auto found = model.matrix_types.find(matrix);
  if (found == model.matrix_types.end()) return {};
  const std::set distinct(found->second.begin(), found->second.end());
  return {distinct.begin(), distinct.end()};
}

/// The names of the matrices that have this shape and format.
std::vector<std::string> matrices_like(const Model& model, const Shape& shape,
                                       const std::string& format) {
  std::vector<std::string> names;
  for (const Matrix matrix : kMatrices) {
    try {
      if (std::ranges::count(forms_of(model, matrix), shape, &Sides::shape) > 0 &&
          std::ranges::count(formats_of(model, matrix), format) > 0) {
        names.emplace_back(matrix_name(matrix));
      }
    } catch (const Error&) {
      continue;  // That matrix's own rule says which dimension the model lacks.
    }
  }
  return names;
}

std::vector<ModelCase> matrix_cases(const Model& model, Matrix matrix, int64_t batch) {
  std::vector<ModelCase> cases;
  for (const Sides& sides : forms_of(model, matrix)) {
    for (const std::string& format : formats_of(model, matrix)) {
      const std::vector<std::string> alike = matrices_like(model, sides.shape(), format);
      if (alike.front() != matrix_name(matrix)) continue;
      cases.push_back({{{"shape", sides.shape()},
                        {"format", format},
                        {"layer", join(alike, "/")},
                        {"batch", batch}},
                       {sides.rows.name, sides.width.name}});
    }
  }
  return cases;
}

Params formats_in_file(const Model& model) {
  std::vector<std::vector<std::string>> by_matrix;
  std::set<std::string> distinct;
  for (const Matrix matrix : kMatrices) {
    const auto found = model.matrix_types.find(matrix);
    if (found == model.matrix_types.end()) {
      throw unsupported_error(
          fmt::format("a token needs the same {} in every layer", matrix_name(matrix)));
    }
    by_matrix.push_back(found->second);
    distinct.insert(found->second.begin(), found->second.end());
  }
  if (distinct.size() == 1) return {{"format", *distinct.begin()}};
  return {{"format", std::string(kMixed)}, {"types", types_text(by_matrix)}};
}

std::vector<ModelCase> token_cases(const Model& model, int64_t batch) {
  if (model.find(Dim::experts)) throw unsupported_error("a whole token is only for dense models");
  if (model.traits.contains(Trait::unlike_layers))
    throw unsupported_error("a whole token is only for models whose layers are alike");
  const auto rows = [&](Matrix matrix) { return sides_of(model, matrix).rows.size; };
  const Shape layers{model.need(Dim::layers), rows(Matrix::q), rows(Matrix::k), rows(Matrix::up)};
  const Sides head = sides_of(model, Matrix::head);
  std::vector<ModelCase> cases;
  const auto add = [&](Params params) {
    params.update({{"shape", head.shape()},
                   {"layer", std::string(kToken)},
                   {"batch", batch},
                   {"layers", layers}});
    cases.push_back({params, {head.rows.name, head.width.name}});
  };
  if (model.matrix_types.empty()) {
    for (const std::string& format : format_names()) add({{"format", format}});
  } else {
    add(formats_in_file(model));
  }
  return cases;
}

std::vector<ModelRule> model_rules() {
  std::vector<ModelRule> rules;
  for (size_t i = 0; i <= kMatrices.size(); ++i) {
    rules.emplace_back([i](const Model& model, int64_t tokens) {
      if (tokens > kMostBatch) return std::vector<ModelCase>{};
      return i < kMatrices.size() ? matrix_cases(model, kMatrices.at(i), tokens)
                                  : token_cases(model, tokens);
    });
  }
  return rules;
}

/// Ragged rows, one block, and tokens of which the card holds many.
std::vector<Params> small_cases(const std::string& format) {
  const int64_t block = info_of(parse_format(format)).elements;
  const auto product = [&](int64_t rows, int64_t width, int64_t batch) {
    return Params{{"shape", Shape{rows, width}}, {"format", format}, {"batch", batch}};
  };
  const auto token = [&](Params head, const Shape& layers) {
    head.update({{"layer", std::string(kToken)}, {"layers", layers}});
    return head;
  };
  return {product(1, block, 1),
          product(1001, 7 * block, 3),
          product(32, 256, 2),
          product(9600, 4352, 5),
          product(64, 28'672, 8),
          token(product(4800, 768, 1), {3, 512, 96, 4608}),
          token(product(320, 256, 7), {2, 256, 32, 512})};
}

std::vector<Params> cases_of(SizeClass size_class, DType /*dtype*/) {
  std::vector<Params> cases;
  if (size_class == SizeClass::quick || size_class == SizeClass::reference) {
    const Model model = load_model(kDefaultModel);
    for (const ModelRule& rule : model_rules()) {
      for (const ModelCase& given : rule(model, 1)) cases.push_back(given.params);
    }
  }
  for (const std::string& format : format_names()) {
    if (size_class == SizeClass::small)
      std::ranges::copy(small_cases(format), std::back_inserter(cases));
    if (size_class == SizeClass::large)
      cases.push_back({{"shape", Shape{262'144, 16'640}}, {"format", format}});
  }
  return cases;
}

}  // namespace

Sizes chain_sizes() { return {cases_of, model_rules()}; }

}  // namespace warpgauge::quant
