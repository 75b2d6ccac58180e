#include "kernels/attention/model_rules.hpp"

#include <algorithm>

#include "core/numbers.hpp"
#include "models/model.hpp"

namespace warpgauge::attention {
namespace {

ModelCase case_of(const AttentionKind& kind, int64_t batch, int64_t length, const char* length_name,
                  int64_t keys) {
  // Kinds that differ in a window that hides nothing give one case.
  return {{{"shape", Shape{batch, length, kind.heads, kind.head_dim}},
           {"kv_heads", kind.kv_heads},
           {"window", kind.window < keys ? kind.window : 0},
           {"softcap", kind.softcap},
           {"scale", kind.scale}},
          {"batch", length_name, "heads", "head_dim"}};
}

std::vector<ModelCase> prefill_cases(const Model& model, const ModelStep& step) {
  std::vector<ModelCase> cases;
  for (const AttentionKind& kind : model.attention) {
    const auto add = [&](int64_t batch, int64_t queries, int64_t earlier) {
      const int64_t keys = checked_add(earlier, queries);
      cases.push_back(case_of(kind, batch, queries, "tokens", keys));
      cases.back().params.update({{"causal", kind.is_causal}, {"keys", keys}});
    };
    if (kind.chunk == 0) {
      add(step.batch, step.tokens, step.context);
      continue;
    }
    // A chunk is a sequence of its own: the rest of the open one, whole ones, and a last part.
    const int64_t earlier = step.context % kind.chunk;
    const int64_t first = earlier == 0 ? 0 : std::min(step.tokens, kind.chunk - earlier);
    const int64_t rest = step.tokens - first;
    if (first > 0) add(step.batch, first, earlier);
    if (rest >= kind.chunk) add(checked_mul(step.batch, rest / kind.chunk), kind.chunk, 0);
    if (rest % kind.chunk > 0) add(step.batch, rest % kind.chunk, 0);
  }
  return cases;
}

std::vector<ModelCase> decode_cases(const Model& model, const ModelStep& step) {
  const int64_t context = step.context > 0 ? step.context : step.tokens;
  std::vector<ModelCase> cases;
  for (const AttentionKind& kind : model.attention) {
    if (!kind.is_causal) throw unsupported_error("an encoder does not decode");
    const int64_t keys = kind.chunk > 0 ? (context - 1) % kind.chunk + 1 : context;
    cases.push_back(case_of(kind, step.batch, keys, "context", keys));
  }
  return cases;
}

std::vector<ModelCase> name_the_rest(const Model& model, const ModelStep& /*step*/) {
  model.need_plain_attention();
  return {};
}

}  // namespace

std::vector<ModelRule> prefill_rules() { return {prefill_cases, name_the_rest}; }
std::vector<ModelRule> decode_rules() { return {decode_cases, name_the_rest}; }

}  // namespace warpgauge::attention
