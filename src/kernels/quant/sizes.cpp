#include "kernels/quant/sizes.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "kernels/quant/chain.hpp"
#include "models/linears.hpp"
#include "models/matrices.hpp"

namespace warpgauge::quant {
namespace {

constexpr const char* kDefaultModel = "qwen3-8b";

Shape shape_of(const Linear& linear) { return {linear.outputs.size, linear.inputs.size}; }

std::vector<Block> blocks_with(Matrix matrix) {
  if (matrix == Matrix::head) return {Block::head};
  if (matrix < Matrix::gate) return {Block::attention};
  return {Block::dense, Block::expert};
}

/// One matrix of a block, in each form that the model's layers give it.
std::vector<Linear> forms_of(const Model& model, Matrix matrix, Block block) {
  std::vector<Linear> forms;
  for (const Model& kind : model.by_kind()) {
    for (const Linear& linear : linears_of(kind, block)) {
      if (linear.matrix == matrix && std::ranges::count(forms, linear) == 0)
        forms.push_back(linear);
    }
  }
  return forms;
}

std::vector<std::string> formats_of(const Model& model, Matrix matrix, Block block) {
  if (model.matrix_types.empty()) return format_names();
  if (block == Block::expert && !model.has(Trait::no_dense))
    throw unsupported_error("the types of experts are read only where no layer is dense");
  const auto found = model.matrix_types.find(matrix);
  if (found == model.matrix_types.end())
    throw unsupported_error("a matrix has a type only if every layer has it, in one shape");
  const std::set distinct(found->second.begin(), found->second.end());
  return {distinct.begin(), distinct.end()};
}

/// The matrices that have each shape and format.
std::map<std::pair<Shape, std::string>, std::set<Matrix>> matrices_by_case(const Model& model) {
  std::map<std::pair<Shape, std::string>, std::set<Matrix>> found;
  for (const Matrix matrix : kMatrices) {
    for (const Block block : blocks_with(matrix)) {
      try {
        for (const Linear& form : forms_of(model, matrix, block)) {
          for (const std::string& format : formats_of(model, matrix, block))
            found[{shape_of(form), format}].insert(matrix);
        }
      } catch (const Error&) {
        continue;  // That matrix's own rule says what the model lacks.
      }
    }
  }
  return found;
}

std::vector<ModelCase> matrix_cases(const Model& model, Matrix matrix, Block block, int64_t batch) {
  const auto by_case = matrices_by_case(model);
  std::vector<ModelCase> cases;
  for (const Linear& form : forms_of(model, matrix, block)) {
    for (const std::string& format : formats_of(model, matrix, block)) {
      const std::set<Matrix>& alike = by_case.at({shape_of(form), format});
      if (*alike.begin() != matrix) continue;
      std::vector<std::string> names(alike.size());
      std::ranges::transform(alike, names.begin(), matrix_name);
      cases.push_back({{{"shape", shape_of(form)},
                        {"format", format},
                        {"layer", join(names, "/")},
                        {"batch", batch}},
                       {form.outputs.name, form.inputs.name}});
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

/// A token's chain is that of a Llama, and nothing else.
void need_plain_layers(const Model& model) {
  if (model.find(Dim::experts)) throw unsupported_error("a whole token is only for dense models");
  if (!model.kinds.empty())
    throw unsupported_error("a whole token is only for models whose layers are alike");
  if (!model.unread.empty()) throw unsupported_error("a whole token needs every matrix to be read");
  const size_t matrices =
      linears_of(model, Block::attention).size() + linears_of(model, Block::dense).size() + 1;
  if (matrices != kMatrices.size())
    throw unsupported_error("a whole token needs q, k, v, o, gate, up and down in each layer");
  if (model.has(Trait::gated_queries) || model.find(Dim::value_dim) || model.find(Dim::output_dim))
    throw unsupported_error(
        "a whole token needs o to fit q, v to match k, and the head to fit down");
}

std::vector<ModelCase> token_cases(const Model& model, int64_t batch) {
  need_plain_layers(model);
  const int64_t head_dim = model.need(Dim::head_dim);
  const Shape layers{model.need(Dim::layers), model.need(Dim::heads) * head_dim,
                     model.need(Dim::kv_heads) * head_dim, model.need(Dim::ffn)};
  const Linear head = linears_of(model, Block::head).front();
  std::vector<ModelCase> cases;
  const auto add = [&](Params params) {
    params.update({{"shape", shape_of(head)},
                   {"layer", std::string(kToken)},
                   {"batch", batch},
                   {"layers", layers}});
    cases.push_back({params, {head.outputs.name, head.inputs.name}});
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
  const auto add = [&](const auto& rule) {
    rules.emplace_back([=](const Model& model, const ModelStep& step) {
      return step.rows() > kMostBatch ? std::vector<ModelCase>{} : rule(model, step.rows());
    });
  };
  for (const Matrix matrix : kMatrices) {
    for (const Block block : blocks_with(matrix)) {
      add([=](const Model& model, int64_t batch) {
        return matrix_cases(model, matrix, block, batch);
      });
    }
  }
  add([](const Model& model, int64_t /*batch*/) {
    model.need_every_part();
    return std::vector<ModelCase>{};
  });
  add(token_cases);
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
      for (const ModelCase& given : rule(model, {})) cases.push_back(given.params);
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
