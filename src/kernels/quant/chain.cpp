#include "kernels/quant/chain.hpp"

#include <algorithm>
#include <utility>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/numbers.hpp"
#include "core/text.hpp"
#include "models/matrices.hpp"

namespace warpgauge::quant {
namespace {

constexpr int64_t kMostLayers = 256;
constexpr int64_t kMostExtent = 1 << 24;

using Types = std::vector<std::vector<Format>>;

std::vector<Format> parse_runs(const std::string& text) {
  std::vector<Format> formats;
  for (const std::string& run : split(text, "+")) {
    const size_t colon = run.find(':');
    const int64_t count = colon == std::string::npos ? 1 : parse_integer(run.substr(colon + 1));
    if (count < 1 || count > kMostLayers - std::ssize(formats))
      throw usage_error(fmt::format("{} must count 1 to {} layers", quote(text), kMostLayers));
    formats.insert(formats.end(), count, parse_format(run.substr(0, colon)));
  }
  return formats;
}

/// By matrix and layer.
Types types_of(const Params& params, int64_t layers) {
  const std::vector<std::string> names = matrix_names();
  const std::string& format = params.text("format");
  if (format != kMixed) return {names.size(), std::vector(layers, parse_format(format))};
  if (params.find("types") == nullptr) throw usage_error("format=mixed needs types");
  const std::vector<std::string> parts = split(params.text("types"), "/");
  if (parts.size() != names.size()) throw usage_error("types must be " + join(names, "/"));
  Types types;
  for (size_t i = 0; i < parts.size(); ++i) {
    std::vector<Format>& formats = types.emplace_back(parse_runs(parts[i]));
    const int64_t wanted = i + 1 < parts.size() ? layers : 1;
    if (formats.size() == 1) formats.resize(wanted, Format(formats.front()));
    if (std::ssize(formats) != wanted)
      throw usage_error(
          fmt::format("types gives {} of {}, not {}", formats.size(), names[i], wanted));
  }
  return types;
}

/// Gives the place of the result.
int64_t add_product(Chain& chain, Format format, int64_t rows, int64_t width) {
  const FormatInfo info = info_of(format);
  if (std::min(rows, width) < 1 || std::max(rows, width) > kMostExtent)
    throw usage_error("a matrix has 1 to 2^24 rows, and as many columns");
  if (width % info.elements != 0) {
    throw usage_error(fmt::format("a row of {} is whole blocks of {}, and {} is not", info.name,
                                  info.elements, width));
  }
  auto tensor = std::ranges::find(chain.tensors, format, &WeightTensor::format);
  if (tensor == chain.tensors.end()) tensor = chain.tensors.insert(tensor, {format});
  chain.stages.back().products.push_back({format, static_cast<int>(rows), static_cast<int>(width),
                                          static_cast<int>(tensor - chain.tensors.begin()) + 1,
                                          tensor->size_bytes, chain.outputs});
  tensor->size_bytes = checked_add(tensor->size_bytes, rows * bytes_of(format, width));
  return std::exchange(chain.outputs, chain.outputs + rows * chain.batch);
}

/// Without attention, o takes q. Without the activation, down takes up.
void add_token(Chain& chain, const Params& params) {
  const Shape& dims = params.shape("layers");
  if (dims.size() != 4 || dims[0] < 1 || dims[0] > kMostLayers) {
    throw usage_error(
        fmt::format("layers is COUNTxQxKVxFFN: 1 to {} layers, and the rows of q, of k and of up",
                    kMostLayers));
  }
  const Types types = with_context("types", [&] { return types_of(params, dims[0]); });
  const int64_t hidden = params.shape()[1];
  const auto start_stage = [&](int64_t x_at) { chain.stages.push_back({.x_at = x_at}); };
  for (int64_t layer = 0; layer < dims[0]; ++layer) {
    const auto add = [&](Matrix matrix, int64_t rows, int64_t width) {
      return add_product(chain, types[static_cast<size_t>(matrix)][layer], rows, width);
    };
    const int64_t q_at = add(Matrix::q, dims[1], hidden);
    add(Matrix::k, dims[2], hidden);
    add(Matrix::v, dims[2], hidden);
    start_stage(q_at);
    start_stage(add(Matrix::o, hidden, dims[1]));
    add(Matrix::gate, dims[3], hidden);
    start_stage(add(Matrix::up, dims[3], hidden));
    start_stage(add(Matrix::down, hidden, dims[3]));
  }
  add_product(chain, types.back().front(), params.shape()[0], hidden);
}

}  // namespace

int Chain::widest() const { return std::ranges::max(stages, {}, &Stage::width).width(); }

int64_t Chain::products() const {
  int64_t count = 0;
  for (const Stage& stage : stages) count += std::ssize(stage.products);
  return count;
}

int64_t Chain::weight_bytes() const {
  int64_t total = 0;
  for (const WeightTensor& tensor : tensors) total = checked_add(total, tensor.size_bytes);
  return total;
}

std::vector<std::string> matrix_names() {
  std::vector<std::string> names(kMatrices.size());
  std::ranges::transform(kMatrices, names.begin(), matrix_name);
  return names;
}

std::vector<Parameter> chain_parameters() {
  return {
      {"format", std::string("q4_0"), "of the weights: " + join(format_names(), ", ")},
      {.name = "layer",
       .initial = std::string("custom"),
       .help = "keeps only the rows of token, or of one of " + join(matrix_names(), ", "),
       .selects = true},
      {.name = "batch",
       .initial = int64_t{1},
       .help = "vectors, from 1 to 8",
       .range = IntegerRange{1, kMostBatch}},
      {"layers", Shape{}, "of a token, COUNTxQxKVxFFN; its shape is the head's"},
      {"types", std::string(), "for format=mixed: each matrix's format, as a GGUF file gives it",
       true},
  };
}

void resolve_chain(Params& params) {
  const std::string layer = to_lower(params.text("layer"));
  std::vector<std::string> valid = matrix_names();
  valid.insert(valid.end(), {kToken, "custom"});
  for (const std::string& part : split(layer, "/")) {
    if (std::ranges::find(valid, part) == valid.end())
      throw usage_error(unknown_name("layer", part, valid));
  }
  const bool is_mixed = layer == kToken && to_lower(params.text("format")) == kMixed;
  if (layer == "custom" && params.find("layers") != nullptr)
    throw usage_error("layers needs layer=token");
  if (layer == "custom" && params.find("types") != nullptr)
    throw usage_error("types needs layer=token and format=mixed");
  Params kept;
  for (const auto& [name, value] : params) {
    if ((name != "types" || is_mixed) && (name != "layers" || layer == kToken))
      kept.set(name, value);
  }
  kept.set("layer", layer);
  kept.set("format",
           std::string(is_mixed ? kMixed : info_of(parse_format(params.text("format"))).name));
  if (layer == kToken && kept.find("layers") == nullptr)
    throw usage_error("layer=token needs layers=COUNTxQxKVxFFN, or --model");
  params = kept;
}

Chain chain_of(const Params& params) {
  const Shape& shape = params.shape();
  if (shape.size() != 2) throw usage_error("the shape is that of the weights, ROWSxWIDTH");
  Chain chain{.batch = static_cast<int>(params.integer("batch")), .stages = std::vector<Stage>(1)};
  if (params.text("layer") == kToken) {
    add_token(chain, params);
  } else {
    add_product(chain, parse_format(params.text("format")), shape[0], shape[1]);
  }
  return chain;
}

std::string types_text(const std::vector<std::vector<std::string>>& by_matrix) {
  std::vector<std::string> parts;
  for (const std::vector<std::string>& types : by_matrix) {
    std::vector<std::string> runs;
    for (auto run = types.begin(); run != types.end();) {
      const auto end =
          std::find_if(run, types.end(), [&](const auto& type) { return type != *run; });
      const bool needs_count = end - run > 1 && end - run < std::ssize(types);
      runs.push_back(needs_count ? fmt::format("{}:{}", *run, end - run) : *run);
      run = end;
    }
    parts.push_back(join(runs, "+"));
  }
  return join(parts, "/");
}

}  // namespace warpgauge::quant
