// step/decode and step/prefill.

#include <cmath>

#include "core/peer_libraries.hpp"
#include "kernels/step/model_rules.hpp"
#include "kernels/step/problem.hpp"
#include "kernels/step/sizes.hpp"

namespace warpgauge::step {
namespace {

Display display(const char* rate, std::string subtitle) {
  return {.table = {.columns = {metric::kTokens, rate, metric::kOfCeiling, metric::kClock},
                    .baseline = kBestPeer,
                    .subtitle = std::move(subtitle),
                    .neutral = {{"experts", int64_t{0}},
                                {"renormalize", true},
                                {"has_bias", false},
                                {"has_head_norms", false},
                                {"has_post_norms", false},
                                {"uses_gelu", false},
                                {"eps", 1e-6},
                                {"scale", 1 / std::sqrt(128.0)},
                                {"softcap", 0.0},
                                {"logit_cap", 0.0},
                                {"window", int64_t{0}},
                                {"local", std::string("1")},
                                {"rotary_tables", int64_t{1}}}}};
}

NativeImpl native(std::string name, Phase phase, Kernel (*bind)(const Step&)) {
  return {std::move(name), [=](const Params& params) { return bind(step_of(phase, params)); }};
}

const Registration kDecode({
    .name = "step/decode",
    .summary = "a whole model adds one token to each sequence; the shape is batch x length",
    .bytes_formula = "the weights that are used, the visible cache, and the outputs",
    .flops_formula = "2 for each token and weight that it uses, and 4 heads head_dim for each key",
    .parameters = step_parameters(),
    .sizes = {.by_class = decode_cases, .by_model = model_rules(Phase::decode)},
    .problem = [](const Params& params) { return step_problem(Phase::decode, params); },
    .native = {native("cuda", Phase::decode, composed_kernel),
               native("fused", Phase::decode, fused_kernel)},
    .resolve = resolve_step,
    .display = display(metric::kBandwidth, "shapes are batch x length, with the new token"),
});

const Registration kPrefill({
    .name = "step/prefill",
    .summary = "a whole model reads a prompt, and chooses a token; the shape is batch x length",
    .bytes_formula = "the weights that are used, and the outputs",
    .flops_formula = "2 for each token and weight that it uses, and 4 heads head_dim for each key",
    .parameters = step_parameters(),
    .sizes = {.by_class = prefill_cases, .by_model = model_rules(Phase::prefill)},
    .problem = [](const Params& params) { return step_problem(Phase::prefill, params); },
    .native = {native("cuda", Phase::prefill, composed_kernel)},
    .resolve = resolve_step,
    .display = display(metric::kFlops, "shapes are batch x length"),
});

}  // namespace
}  // namespace warpgauge::step
