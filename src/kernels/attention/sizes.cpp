#include "kernels/attention/sizes.hpp"

#include "kernels/attention/model_rules.hpp"

namespace warpgauge::attention {
namespace {

using Cases = std::vector<Params>;

Params shaped(Shape shape, Params others = {}) {
  others.set("shape", std::move(shape));
  return others;
}

/// With the heads of Llama 3.1 8B and Qwen3-8B.
Params usual(int64_t batch, int64_t length, Params others = {}) {
  return shaped({batch, length, 32, 128}, std::move(others));
}

Params::Entry kv_heads(int64_t count) { return {"kv_heads", count}; }
Params::Entry window(int64_t count) { return {"window", count}; }
Params::Entry keys(int64_t count) { return {"keys", count}; }
Params::Entry page(int64_t count) { return {"page", count}; }

Cases small_prefills() {
  const Params::Entry full{"causal", false};
  const Params::Entry from_empty{"shortest", 0.0};
  return {shaped({1, 1, 4, 64}),
          shaped({4, 3, 8, 128}, {from_empty}),
          shaped({2, 128, 8, 128}, {full}),
          shaped({3, 129, 8, 64}),
          shaped({7, 1000, 8, 128}, {from_empty}),
          shaped({7, 777, 4, 64}, {full, from_empty, kv_heads(4)}),
          shaped({5, 333, 4, 256}, {from_empty, kv_heads(2)}),
          shaped({2, 515, 4, 256}, {full}),
          shaped({3, 70, 28, 128}, {keys(1501), kv_heads(4), {"shortest", 0.3}}),
          shaped({2, 1, 32, 128}, {keys(700), kv_heads(1)}),
          shaped({3, 600, 8, 128}, {keys(150), {"shortest", 0.5}}),
          shaped({4, 300, 4, 64}, {full, keys(1), from_empty}),
          shaped({2, 1100, 8, 64}, {window(128)}),
          shaped({2, 200, 4, 128}, {window(1)}),
          shaped({3, 700, 4, 128}, {full, window(100), keys(450), {"shortest", 0.4}}),
          shaped({2, 900, 4, 256}, {window(300), {"softcap", 50.0}, kv_heads(2)}),
          shaped({2, 400, 8, 128}, {full, {"softcap", 2.0}}),
          shaped({2, 640, 8, 128}, {{"scale", 4.0}}),
          shaped({300, 40, 8, 64}, {from_empty})};
}

Cases small_decodes() {
  const Params::Entry from_empty{"shortest", 0.0};
  const Params::Entry fp8{"cache", std::string("fp8")};
  return {usual(1, 1),
          usual(4, 3, {from_empty}),
          usual(3, 65),
          usual(256, 300, {from_empty, page(16)}),
          shaped({1, 20'001, 8, 128}),
          shaped({5, 1000, 28, 128}, {kv_heads(4), page(48), {"shortest", 0.1}}),
          shaped({3, 777, 8, 64}, {kv_heads(8), page(1), from_empty}),
          usual(2, 2049, {kv_heads(1), page(256)}),
          shaped({7, 515, 16, 256}, {kv_heads(8), page(16), from_empty}),
          shaped({6, 1500, 64, 64}, {kv_heads(8), window(128), from_empty}),
          usual(2, 200, {window(1), page(48)}),
          shaped({3, 5000, 16, 256}, {kv_heads(8), window(4096), {"softcap", 50.0}}),
          usual(2, 400, {{"softcap", 2.0}}),
          usual(4, 3000, {{"scale", 4.0}}),
          usual(5, 1000, {fp8, from_empty, {"k_scale", 0.75}, {"v_scale", 3.0}}),
          shaped({3, 333, 14, 64}, {fp8, kv_heads(2), page(1), window(100)}),
          shaped({2, 1111, 8, 256}, {fp8, page(48), {"softcap", 30.0}})};
}

Cases prefills(SizeClass size_class, DType /*dtype*/) {
  Cases cases;
  switch (size_class) {
    case SizeClass::quick: return {usual(16, 1024), usual(4, 4096)};
    case SizeClass::reference:
      for (const int64_t batch : {16, 4, 1}) {
        for (const bool causal : {false, true})
          cases.push_back(usual(batch, 16'384 / batch, {{"causal", causal}}));
      }
      return cases;
    case SizeClass::small: return small_prefills();
    case SizeClass::large:
      // The last has more than 2^32 elements in q.
      return {usual(1, 65'536), usual(1, 2048, {keys(131'072)}),
              usual(64, 8192, {{"shortest", 0.1}}), usual(1040, 1024)};
    default: return {};
  }
}

Cases decodes(SizeClass size_class, DType /*dtype*/) {
  Cases cases;
  switch (size_class) {
    case SizeClass::quick: return {usual(1, 8192), usual(16, 8192)};
    case SizeClass::reference:
      for (const int64_t batch : {1, 16, 64}) {
        for (const int64_t context : {1024, 8192, 32'768}) cases.push_back(usual(batch, context));
      }
      cases.push_back(usual(16, 32'768, {{"shortest", 0.1}}));
      cases.push_back(usual(64, 8192, {{"shortest", 0.1}}));
      return cases;
    case SizeClass::small: return small_decodes();
    case SizeClass::large:
      // The last has more than 2^32 elements in each cache.
      return {usual(1, 131'072), usual(256, 8192),
              usual(64, 32'768, {{"cache", std::string("fp8")}}), usual(36, 131'072)};
    default: return {};
  }
}

}  // namespace

Sizes prefill_sizes() { return {prefills, prefill_rules()}; }
Sizes decode_sizes() { return {decodes, decode_rules()}; }

}  // namespace warpgauge::attention
