// From a case's parameters to a Step, and back.

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/format.hpp"
#include "core/text.hpp"
#include "kernels/quant/chain.hpp"
#include "kernels/step/tensors.hpp"
#include "models/matrices.hpp"

namespace warpgauge::step {
namespace {

constexpr int64_t kMostLayers = 256;
constexpr int64_t kMostExtent = int64_t{1} << 24;
constexpr int64_t kMostBatch = int64_t{1} << 20;

Parameter count(std::string name, int64_t initial, std::string help, int64_t most = kMostExtent) {
  return {.name = std::move(name),
          .initial = initial,
          .help = std::move(help),
          .range = IntegerRange{std::min<int64_t>(initial, 1), most}};
}

double real_within(const Params& params, const char* name, double least, double most) {
  const double value = params.real(name);
  if (value == 0 || (value >= least && value <= most)) return value;
  throw usage_error(fmt::format("{} must be {}from {:g} to {:g}, not {}", name,
                                least > 0 ? "0, or " : "", least, most, value));
}

void read_attention(const Params& params, Step& step) {
  if (step.heads % step.kv_heads != 0) {
    throw usage_error(
        fmt::format("kv_heads, {}, must divide the {} heads", step.kv_heads, step.heads));
  }
  if (step.head_dim % 2 != 0)
    throw usage_error(
        fmt::format("a head turns in pairs, so head_dim cannot be {}", step.head_dim));
  if (step.qkv_width() > kMostExtent) throw usage_error("q, k and v have at most 2^24 rows in all");
  step.scale = real_within(params, "scale", 1e-4, 100);
  if (step.scale == 0) step.scale = 1 / std::sqrt(static_cast<double>(step.head_dim));
  step.softcap = real_within(params, "softcap", 0.01, 1e4);
  step.window = params.integer("window");
  if (step.window == 0) return;
  step.local = params.text("local");
  step.rotary_tables = params.integer("rotary_tables");
  if (step.local.empty() || step.local.find_first_not_of("01") != std::string::npos)
    throw usage_error("local is a pattern of 1 and 0, such as 111110, not " + quote(step.local));
}

void read_experts(const Params& params, Step& step) {
  step.experts = params.integer("experts");
  if (step.experts == 0) return;
  step.top_k = params.integer("top_k");
  step.renormalize = params.flag("renormalize");
  if (step.top_k > step.experts) {
    throw usage_error(
        fmt::format("top_k must be at most experts = {}, not {}", step.experts, step.top_k));
  }
}

/// A token of quant/mmvq has the same matrices, so it reads `types` and checks the widths.
void read_types(const Params& params, const std::string& format, Step& step) {
  if (format == quant::kMixed && (params.find("types") == nullptr || params.text("types").empty()))
    throw usage_error("weights=mixed needs types");
  Params token{{"shape", Shape{step.vocab, step.hidden}},
               {"format", format},
               {"layer", std::string(quant::kToken)},
               {"batch", int64_t{1}},
               {"layers", Shape{step.layers, step.heads * step.head_dim,
                                step.kv_heads * step.head_dim, step.ffn}}};
  if (format == quant::kMixed) token.set("types", params.text("types"));
  const quant::Chain chain = quant::chain_of(token);
  const auto in_layer = std::ssize(kMatrices) - 1;
  step.types.resize(kMatrices.size());
  int64_t next = 0;
  for (const quant::Stage& stage : chain.stages) {
    for (const quant::Product& product : stage.products) {
      step.types[next < step.layers * in_layer ? next % in_layer : in_layer].push_back(
          product.format);
      ++next;
    }
  }
}

void read_weights(const Params& params, Step& step) {
  const std::string name = to_lower(params.text("weights"));
  if (name == "bf16" || name == "fp8") {
    step.weights = name == "fp8" ? Weights::fp8 : Weights::bf16;
  } else if (name == "w4a16") {
    step.weights = Weights::w4a16;
    step.group = params.integer("group");
    for (const Stack& stack : stacks_of(step)) {
      if (stack.weights != Weights::w4a16 || (stack.n % 8 == 0 && stack.k % step.group == 0))
        continue;
      throw usage_error(
          fmt::format("w4a16 needs rows in eights and columns in groups of {}, and {} is {}x{}",
                      step.group, stack.name, stack.n, stack.k));
    }
  } else {
    std::vector<std::string> valid = quant::format_names();
    valid.insert(valid.begin(), {"bf16", "fp8", "w4a16", quant::kMixed});
    if (std::ranges::find(valid, name) == valid.end())
      throw usage_error(unknown_name("weights", name, valid));
    step.weights = Weights::gguf;
    read_types(params, name, step);
  }
}

void write_weights(const Step& step, Params& params) {
  if (step.weights != Weights::gguf) {
    const bool is_packed = step.weights == Weights::w4a16;
    params.set("weights", std::string(is_packed                      ? "w4a16"
                                      : step.weights == Weights::fp8 ? "fp8"
                                                                     : "bf16"));
    if (is_packed) params.set("group", step.group);
    return;
  }
  const std::vector<quant::WeightTensor> tensors = format_tensors(step);
  params.set("weights",
             std::string(tensors.size() > 1 ? quant::kMixed : info_of(tensors[0].format).name));
  if (tensors.size() == 1) return;
  std::vector<std::vector<std::string>> names;
  for (const std::vector<quant::Format>& formats : step.types) {
    std::vector<std::string>& of_matrix = names.emplace_back();
    for (const quant::Format format : formats) of_matrix.emplace_back(info_of(format).name);
  }
  params.set("types", quant::types_text(names));
}

}  // namespace

std::vector<Parameter> step_parameters() {
  return {
      {"weights", std::string("bf16"),
       "of the matrices: bf16, fp8, w4a16, or to decode " + join(quant::format_names(), ", ") +
           " or mixed"},
      count("group", 128, "for w4a16: weights along K that share a scale and a zero point"),
      {"types", std::string(), "for weights=mixed: each matrix's format, as a GGUF file gives it"},
      count("layers", 36, "that are run", kMostLayers),
      count("hidden", 4096, "the width of the state"),
      count("heads", 32, "of queries"),
      count("kv_heads", 8, "heads of keys and values"),
      count("head_dim", 128, "the width of a head"),
      count("ffn", 12'288, "the width of the feed-forward network, or of each expert"),
      count("vocab", 151'936, "rows of the embedding and of the head"),
      count("experts", 0, "in each layer; 0 is a dense model", 65'536),
      count("top_k", 8, "experts for each token"),
      {"renormalize", true, "make the weights of a token's experts sum to 1"},
      {"has_bias", false, "add a bias to q, k and v"},
      {"has_head_norms", true, "norm each head of q and k"},
      {"has_post_norms", false, "norm each update before it is added to the state"},
      {"uses_gelu", false, "the activation is tanh GELU, in place of SiLU"},
      {"eps", 1e-6, "added to the mean of the squares in each norm"},
      {"scale", 0.0, "multiplies attention's logits; 0 is 1 / sqrt(head_dim)"},
      {"softcap", 0.0, "a logit x of attention becomes softcap tanh(x / softcap); 0 is no cap"},
      {"logit_cap", 0.0, "the same for the head's logits"},
      count("window", 0, "the keys that a query sees in a local layer; 0 is no limit"),
      {"local", std::string("1"), "repeated over the layers: 1 has the window, and 0 has not"},
      count("rotary_tables", 1, "with 2, the local layers have their own", 2),
      count("tp", 1, "a label: the sizes are those of one of so many ranks"),
      count("of_layers", 0, "a label: the model's layers, where fewer are run"),
  };
}

void resolve_step(Params& params) {
  Params kept = params_of(step_of(Phase::decode, params));
  for (const auto& [label, neutral] :
       {std::pair<const char*, int64_t>{"tp", 1}, {"of_layers", kept.integer("layers")}}) {
    if (params.find(label) != nullptr && params.integer(label) > neutral)
      kept.set(label, params.integer(label));
  }
  params = kept;
}

Step step_of(Phase phase, const Params& params) {
  const Shape& shape = params.shape();
  if (shape.size() != 2 || std::ranges::min(shape) < 1)
    throw usage_error("the shape is BATCHxLENGTH, each at least 1");
  if (shape[0] > kMostBatch || shape[1] > kMostExtent)
    throw usage_error("a batch has at most 2^20 sequences, and a sequence 2^24 tokens");
  Step step{.phase = phase,
            .batch = shape[0],
            .length = shape[1],
            .layers = params.integer("layers"),
            .hidden = params.integer("hidden"),
            .heads = params.integer("heads"),
            .kv_heads = params.integer("kv_heads"),
            .head_dim = params.integer("head_dim"),
            .ffn = params.integer("ffn"),
            .vocab = params.integer("vocab"),
            .has_bias = params.flag("has_bias"),
            .has_head_norms = params.flag("has_head_norms"),
            .has_post_norms = params.flag("has_post_norms"),
            .uses_gelu = params.flag("uses_gelu"),
            .eps = real_within(params, "eps", 0, 1),
            .logit_cap = real_within(params, "logit_cap", 0.01, 1e4)};
  read_attention(params, step);
  read_experts(params, step);
  read_weights(params, step);
  return step;
}

Params params_of(const Step& step) {
  Params params{{"shape", Shape{step.batch, step.length}}};
  write_weights(step, params);
  params.update({{"layers", step.layers},
                 {"hidden", step.hidden},
                 {"heads", step.heads},
                 {"kv_heads", step.kv_heads},
                 {"head_dim", step.head_dim},
                 {"ffn", step.ffn},
                 {"vocab", step.vocab},
                 {"experts", step.experts}});
  if (step.experts > 0) params.update({{"top_k", step.top_k}, {"renormalize", step.renormalize}});
  params.update({{"has_bias", step.has_bias},
                 {"has_head_norms", step.has_head_norms},
                 {"has_post_norms", step.has_post_norms},
                 {"uses_gelu", step.uses_gelu},
                 {"eps", step.eps},
                 {"scale", step.scale},
                 {"softcap", step.softcap},
                 {"logit_cap", step.logit_cap},
                 {"window", step.window}});
  if (step.window > 0)
    params.update({{"local", step.local}, {"rotary_tables", step.rotary_tables}});
  return params;
}

}  // namespace warpgauge::step
