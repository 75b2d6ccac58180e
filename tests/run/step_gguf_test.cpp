// The plan of a step for a GGUF file of experts.

#include "models/gguf_builder.hpp"
#include "run/step_plan.hpp"
#include "support/helpers.hpp"

namespace warpgauge::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::IsSupersetOf;

constexpr uint32_t kQ4K = 12;
constexpr uint32_t kQ6K = 14;

/// Laid out as Qwen3-30B-A3B in Q4_K_M is, with four layers.
GgufBuilder qwen_experts() {
  GgufBuilder file;
  file.keys["general.architecture"] = text_value("qwen3moe");
  for (const auto& [key, value] :
       std::map<std::string, uint64_t>{{"embedding_length", 2048},
                                       {"block_count", 4},
                                       {"feed_forward_length", 6144},
                                       {"attention.head_count", 32},
                                       {"attention.head_count_kv", 4},
                                       {"attention.key_length", 128},
                                       {"attention.value_length", 128},
                                       {"expert_count", 128},
                                       {"expert_used_count", 8},
                                       {"expert_feed_forward_length", 768}})
    file.keys["qwen3moe." + key] = u32_value(value);
  file.tensors = {{"token_embd.weight", record({2048, 151'936}, kQ4K)},
                  {"output.weight", record({2048, 151'936}, kQ6K)}};
  for (int layer = 0; layer < 4; ++layer) {
    const uint32_t finer = layer == 0 ? kQ6K : kQ4K;
    for (const char* norm : {"attn_norm", "ffn_norm"}) file.weight(layer, norm, {2048}, kF32);
    for (const char* norm : {"attn_q_norm", "attn_k_norm"}) file.weight(layer, norm, {128}, kF32);
    file.weight(layer, "attn_q", {2048, 4096}, kQ4K);
    file.weight(layer, "attn_k", {2048, 512}, kQ4K);
    file.weight(layer, "attn_v", {2048, 512}, finer);
    file.weight(layer, "attn_output", {4096, 2048}, kQ4K);
    file.weight(layer, "ffn_gate_inp", {2048, 128}, kF32);
    file.weight(layer, "ffn_gate_exps", {2048, 768, 128}, kQ4K);
    file.weight(layer, "ffn_up_exps", {2048, 768, 128}, kQ4K);
    file.weight(layer, "ffn_down_exps", {768, 2048, 128}, finer);
  }
  return file;
}

PlannedSteps plan_of(const GgufBuilder& file) {
  const TempDir dir;
  return plan_steps({.model = dir.write("experts.gguf", file.header()).string()});
}

std::vector<std::string> products_of(const PlannedStep& planned) {
  std::vector<std::string> lines;
  for (const step::Part& part : planned.parts) {
    if (part.benchmark != "quant/mmvq") continue;
    lines.push_back(std::to_string(part.calls) + " " + part.label + " " +
                    part.params.text("format") + " " + to_string(Value(part.params.shape())));
  }
  return lines;
}

TEST(StepOfGgufExperts, IsPlannedWholeInTheFilesOwnTypes) {
  const PlannedSteps planned = plan_of(qwen_experts());
  const PlannedStep& only = planned.steps.at(0);
  EXPECT_THAT(only.info.left_out, IsEmpty());
  EXPECT_EQ(only.info.weights, "q4_k+q6_k");
  EXPECT_THAT(products_of(only), IsSupersetOf({"32 gate_up q4_k 1536x2048", "8 down q6_k 2048x768",
                                               "24 down q4_k 2048x768"}));
  const Case whole = make_step_plan(planned, {}, 80'000'000'000).cases.back();
  EXPECT_EQ(whole.params.integer("experts"), 128);
  EXPECT_EQ(whole.params.integer("ffn"), 768);
  EXPECT_THAT(whole.impls, Contains("fused"));
}

TEST(StepOfGgufExperts, ListsTheirProductsBesideALayerThatItCannotRun) {
  GgufBuilder file = qwen_experts();
  file.weight(0, "ffn_up_shexp", {2048, 768}, kQ4K);
  const PlannedStep only = plan_of(file).steps.at(0);
  EXPECT_THAT(only.info.left_out, ElementsAre(HasSubstr("ffn_up_shexp")));
  EXPECT_THAT(products_of(only), IsSupersetOf({"0 gate q4_k 768x2048", "0 down q6_k 2048x768"}));
}

TEST(StepOfGgufExperts, NamesWhatHasNoType) {
  GgufBuilder file = qwen_experts();
  file.drop("blk.2.ffn_up_exps");
  EXPECT_THAT(error_from([&] { plan_of(file); }), HasSubstr("no type for up"));
  file = qwen_experts();
  file.drop("blk.0.ffn_");
  for (const char* name : {"ffn_gate", "ffn_up"}) file.weight(0, name, {2048, 6144}, kQ4K);
  file.weight(0, "ffn_down", {6144, 2048}, kQ4K);
  EXPECT_THAT(error_from([&] { plan_of(file); }), HasSubstr("only where no layer is dense"));
}

}  // namespace
}  // namespace warpgauge::testing
