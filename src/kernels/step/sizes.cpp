#include "kernels/step/sizes.hpp"

#include <initializer_list>
#include <string>

#include "kernels/quant/formats.hpp"

namespace warpgauge::step {
namespace {

Params case_of(const Shape& shape, std::initializer_list<Params> traits = {}) {
  Params params{{"shape", shape}};
  for (const Params& each : traits) params.update(each);
  return params;
}

Params weights(const std::string& name) { return {{"weights", name}}; }

Params tiny(int64_t heads, int64_t kv_heads, int64_t head_dim, int64_t hidden = 256,
            int64_t ffn = 512, int64_t vocab = 512) {
  return {{"layers", int64_t{2}}, {"hidden", hidden}, {"heads", heads}, {"kv_heads", kv_heads},
          {"head_dim", head_dim}, {"ffn", ffn},       {"vocab", vocab}};
}

Params llama() { return {{"has_head_norms", false}, {"eps", 1e-5}}; }
Params qwen2() { return {{"has_head_norms", false}, {"has_bias", true}}; }
Params mistral(int64_t window) { return {{"has_head_norms", false}, {"window", window}}; }

/// The caps are low enough to matter.
Params gemma2(int64_t window) {
  return {{"has_head_norms", false}, {"has_post_norms", true},
          {"uses_gelu", true},       {"scale", 1.0 / 12},
          {"softcap", 8.0},          {"logit_cap", 30.0},
          {"window", window},        {"local", std::string("10")}};
}

Params gemma3(int64_t window) {
  return {{"layers", int64_t{3}}, {"has_post_norms", true},      {"uses_gelu", true},
          {"window", window},     {"local", std::string("110")}, {"rotary_tables", int64_t{2}}};
}

Params experts(int64_t count, int64_t top_k, bool renormalize = true) {
  return {{"experts", count}, {"top_k", top_k}, {"renormalize", renormalize}};
}

/// Every kind of model and of weights that both phases have.
std::vector<Params> small_cases() {
  const Params narrow_groups{{"group", int64_t{32}}};
  return {case_of({1, 1}, {tiny(4, 2, 64)}),
          case_of({1, 63}, {tiny(4, 1, 128)}),
          case_of({3, 65}, {tiny(4, 4, 64), llama()}),
          case_of({8, 63}, {tiny(14, 2, 128), qwen2()}),
          case_of({1, 700}, {tiny(16, 1, 64, 512, 768, 1056), mistral(100)}),
          case_of({3, 65}, {tiny(2, 1, 256), gemma2(7)}),
          case_of({1, 700}, {tiny(4, 2, 256), gemma3(64)}),
          case_of({3, 1}, {tiny(3, 1, 64, 200, 328, 1000), qwen2()}),
          case_of({1, 65}, {tiny(4, 2, 64, 256, 128), experts(16, 4)}),
          case_of({8, 63}, {tiny(4, 2, 64, 256, 192), llama(), experts(8, 2, false)}),
          case_of({1, 63}, {tiny(4, 1, 128), weights("fp8")}),
          case_of({3, 65}, {tiny(3, 1, 64, 320, 400), gemma3(16), weights("fp8")}),
          case_of({3, 65}, {tiny(4, 2, 64, 256, 128), experts(16, 3), weights("fp8")}),
          case_of({1, 63}, {tiny(4, 1, 128), weights("w4a16")}),
          case_of({8, 65}, {tiny(14, 2, 64, 384), qwen2(), weights("w4a16"), narrow_groups}),
          case_of({1, 65}, {tiny(4, 2, 64, 256, 128), experts(16, 4), weights("w4a16")}),
          case_of({8, 63}, {tiny(4, 2, 64, 256, 384), llama(), experts(8, 2, false),
                            weights("w4a16"), narrow_groups})};
}

std::vector<Params> small_decodes() {
  std::vector<Params> cases = small_cases();
  for (const std::string& format : quant::format_names())
    cases.push_back(case_of({1, 65}, {tiny(4, 2, 128), weights(format)}));
  const Params types{{"types", std::string("q4_k/q4_k/q6_k+q4_k/q4_k/q4_k/q8_0/q4_k+q6_k/q6_k")}};
  cases.insert(cases.end(),
               {case_of({3, 63}, {tiny(14, 2, 128), qwen2(), weights("q4_0")}),
                case_of({8, 700}, {tiny(16, 1, 64, 512, 768, 1056), mistral(100), weights("q4_k")}),
                case_of({1, 1}, {tiny(4, 4, 64), llama(), weights("q8_0")}),
                case_of({3, 700}, {tiny(2, 1, 256), gemma2(65), weights("q6_k")}),
                case_of({8, 65}, {tiny(4, 2, 256), gemma3(7), weights("q4_0")}),
                case_of({3, 65}, {tiny(4, 2, 128), weights("mixed"), types}),
                case_of({100, 65}, {tiny(4, 2, 64)})});
  const Params few = tiny(4, 2, 64, 256, 768);
  const Params many = tiny(4, 2, 64, 256, 256);
  cases.insert(cases.end(),
               {case_of({1, 65}, {many, experts(128, 8)}),
                case_of({3, 63}, {few, llama(), experts(8, 2, false)}),
                case_of({8, 65}, {tiny(4, 2, 128, 512, 256), experts(8, 3)}),
                case_of({1, 63}, {few, llama(), experts(8, 2), weights("q4_0")}),
                case_of({8, 65}, {many, experts(128, 8, false), weights("q4_0")}),
                case_of({1, 65}, {many, experts(128, 8, false), weights("q4_k")}),
                case_of({3, 65}, {tiny(4, 2, 128, 512, 512), experts(8, 3), weights("q4_k")}),
                case_of({1, 65}, {few, experts(8, 8), weights("mixed"), types}),
                case_of({3, 63}, {many, experts(128, 8), weights("mixed"), types})});
  return cases;
}

}  // namespace

std::vector<Params> decode_cases(SizeClass size_class, DType /*dtype*/) {
  const auto qwen = [](const std::string& name) { return case_of({1, 1024}, {weights(name)}); };
  switch (size_class) {
    case SizeClass::quick: return {qwen("bf16"), qwen("q4_0")};
    case SizeClass::reference:
      return {qwen("bf16"), qwen("fp8"), qwen("w4a16"), qwen("q4_0"), qwen("q4_k")};
    case SizeClass::small: return small_decodes();
    case SizeClass::large: return {case_of({1, 32'768}), case_of({64, 1024})};
    default: return {};
  }
}

std::vector<Params> prefill_cases(SizeClass size_class, DType /*dtype*/) {
  switch (size_class) {
    case SizeClass::quick: return {case_of({1, 512})};
    case SizeClass::reference: return {case_of({1, 4096})};
    case SizeClass::small: return small_cases();
    case SizeClass::large: return {case_of({1, 16'384})};
    default: return {};
  }
}

}  // namespace warpgauge::step
