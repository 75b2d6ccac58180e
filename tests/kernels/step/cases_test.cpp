// A step's parameters, tensors, parts and cost.

#include "core/format.hpp"
#include "kernels/step/host_case.hpp"
#include "kernels/step/tensors.hpp"
#include "support/helpers.hpp"

namespace warpgauge::testing {
namespace {

using step::Phase;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::IsSupersetOf;

constexpr int64_t kQwenLayerWeights = int64_t{4096} * (6144 + 4096 + 3 * 12'288);
constexpr int64_t kQwenHeadWeights = int64_t{4096} * 151'936;

Params qwen(const Params& changes = {}) {
  return find_benchmark("step/decode").complete(with({{"shape", Shape{1, 1024}}}, changes));
}

Params weights(const std::string& name) { return {{"weights", name}}; }

constexpr int64_t kExpertWeights = int64_t{2048} * 768;

/// Qwen3-30B-A3B.
Params qwen_experts(const Params& changes) {
  return qwen(with({{"layers", int64_t{48}},
                    {"hidden", int64_t{2048}},
                    {"kv_heads", int64_t{4}},
                    {"ffn", int64_t{768}},
                    {"experts", int64_t{128}}},
                   changes));
}

Problem decode_problem(const Params& params) {
  return find_benchmark("step/decode").problem(params);
}

std::vector<std::string> lines_of(const Params& params, Phase phase = Phase::decode) {
  std::vector<std::string> lines;
  for (const step::Part& part : step::parts_of(step::step_of(phase, params))) {
    lines.push_back(fmt::format("{} {}: {} {}", part.calls, part.label, part.benchmark,
                                to_string(Value(part.params.shape()))));
  }
  return lines;
}

TEST(StepParameters, SurviveARoundTrip) {
  const Benchmark& benchmark = find_benchmark("step/decode");
  for (const Params& given : benchmark.sizes.by_class(SizeClass::small, {})) {
    const Params params = benchmark.complete(given);
    EXPECT_EQ(benchmark.complete(params), params);
    EXPECT_EQ(step::params_of(step::step_of(Phase::decode, params)), params);
  }
}

TEST(StepParameters, AreKeptOnlyWhereTheyMatter) {
  const Params plain = qwen({{"of_layers", int64_t{36}}, {"group", int64_t{64}}});
  for (const char* name : {"group", "types", "top_k", "local", "tp", "of_layers"})
    EXPECT_EQ(plain.find(name), nullptr) << name;
  EXPECT_THAT(decode_problem(plain).notes, IsEmpty());
  const std::string alike = "q4_k/q4_k/q4_k/q4_k/q4_k/q4_k/q4_k:36/Q4_K";
  EXPECT_EQ(qwen(with(weights("mixed"), {{"types", alike}})), qwen(weights("Q4_K")));
  EXPECT_THAT(decode_problem(qwen({{"tp", int64_t{4}}, {"of_layers", int64_t{80}}})).notes,
              ElementsAre("one rank of 4; communication is left out",
                          "36 of the model's 80 layers were run"));
}

TEST(StepParameters, ThatDoNotGoTogetherAreRefused) {
  const auto refusal = [](const Params& changes) { return error_from([&] { qwen(changes); }); };
  EXPECT_THAT(refusal({{"shape", Shape{4}}}), HasSubstr("BATCHxLENGTH"));
  EXPECT_THAT(refusal({{"kv_heads", int64_t{5}}}), HasSubstr("must divide the 32 heads"));
  EXPECT_THAT(refusal({{"experts", int64_t{4}}}), HasSubstr("at most experts = 4"));
  EXPECT_THAT(refusal({{"window", int64_t{4}}, {"local", std::string("12")}}), HasSubstr("'12'"));
  EXPECT_THAT(refusal(weights("bf17")), HasSubstr("did you mean 'bf16'"));
  EXPECT_THAT(refusal(weights("mixed")), HasSubstr("needs types"));
  EXPECT_THAT(refusal(with(weights("q4_k"), {{"ffn", int64_t{384}}})), HasSubstr("blocks of 256"));
  EXPECT_THAT(refusal(with(weights("w4a16"), {{"ffn", int64_t{200}}})),
              HasSubstr("down is 4096x200"));
}

TEST(StepParts, OfQwenAreItsKernelsInOrder) {
  EXPECT_THAT(
      lines_of(qwen()),
      ElementsAre("1 embedding: op/embedding 1x4096", "1 norm: op/rms_norm 1x4096",
                  "36 qkv: gemm/gemm 1x6144x4096", "36 rotary: step/rotary 1x1x32x128",
                  "36 attention: attention/decode 1x1024x32x128", "36 o: gemm/gemm 1x4096x4096",
                  "72 add and norm: op/fused_add_rms_norm 1x4096",
                  "36 gate_up: gemm/gemm 1x24576x4096", "36 activation: op/swi_glu 1x24576",
                  "36 down: gemm/gemm 1x4096x12288", "1 head: gemm/gemm 1x151936x4096",
                  "1 argmax: op/argmax 1x151936"));
}

TEST(StepParts, FollowTheWeightsAndTheKindsOfLayer) {
  EXPECT_THAT(lines_of(qwen(weights("fp8"))), IsSupersetOf({"108 quantize: op/quantize_fp8 1x4096",
                                                            "1 head: gemm/gemm 1x151936x4096"}));
  const std::string types = "q4_k/q4_k/q6_k:6+q4_k:30/q4_k/q4_k/q4_k/q4_k/q6_k";
  EXPECT_THAT(lines_of(qwen(with(weights("mixed"), {{"types", types}}))),
              IsSupersetOf({"6 v: quant/mmvq 1024x4096", "30 qkv: quant/mmvq 6144x4096"}));
  const Params local{
      {"shape", Shape{2, 1024}}, {"window", int64_t{512}}, {"local", std::string("110")}};
  EXPECT_THAT(lines_of(qwen(local), Phase::prefill),
              IsSupersetOf({"24 local attention: attention/prefill 2x1024x32x128",
                            "12 attention: attention/prefill 2x1024x32x128",
                            "1 last tokens: op/embedding 2x4096"}));
}

TEST(StepParts, OfExpertsAreOneLayerOrInGgufAProductForEachThatGetsAToken) {
  const Params packed = qwen_experts(with(weights("w4a16"), {{"group", int64_t{64}}}));
  const std::vector<step::Part> parts = step::parts_of(step::step_of(Phase::prefill, packed));
  const auto layer = std::ranges::find(parts, "gemm/moe", &step::Part::benchmark);
  ASSERT_NE(layer, parts.end());
  EXPECT_EQ(layer->params.dtype(), DType::int4);
  EXPECT_EQ(layer->params.integer("group"), 64);

  // Three tokens reach 128 (1 - (15/16)^3) = 22.53 experts in each of 48 layers.
  const Params blocks = qwen_experts(with(weights("q4_k"), {{"shape", Shape{3, 1024}}}));
  EXPECT_THAT(
      lines_of(blocks),
      IsSupersetOf({"48 router: gemm/gemm 3x128x2048", "48 routing: op/grouped_topk 3x128",
                    "1082 gate_up: quant/mmvq 1536x2048", "48 activation: op/swi_glu 24x1536",
                    "1082 down: quant/mmvq 2048x768"}));
  for (const step::Part& part : step::parts_of(step::step_of(Phase::decode, blocks))) {
    if (part.benchmark != "quant/mmvq") continue;
    EXPECT_EQ(part.params.integer("batch"), part.calls == 1082 ? 1 : 3) << part.label;
  }
}

TEST(StepParts, NameALayerThatHasNoKernel) {
  const auto refusal = [](const Params& changes, Phase phase = Phase::decode) {
    return error_from([&] { lines_of(qwen(changes), phase); }, ErrorKind::unsupported);
  };
  const Params experts{{"experts", int64_t{64}}};
  EXPECT_THAT(refusal(with(experts, {{"uses_gelu", true}})), HasSubstr("GELU"));
  EXPECT_THAT(refusal(weights("q4_0"), Phase::prefill), HasSubstr("prefill with GGUF"));
  EXPECT_THAT(refusal(with(weights("q4_0"), {{"shape", Shape{9, 4}}})),
              HasSubstr("batch 8, not 9"));
  const step::Step odd = step::step_of(Phase::decode, qwen({{"vocab", int64_t{50'257}}}));
  EXPECT_THAT(error_from([&] { step::composed_kernel(odd); }, ErrorKind::unsupported),
              HasSubstr("head: TMA needs"));
}

TEST(StepTensors, HoldEachMatrixWhereItIsSaidToLie) {
  const step::Step dense = step::step_of(Phase::decode, qwen());
  const step::StoredMatrix v = step::stored_matrix(dense, 2, Matrix::v);
  EXPECT_EQ(decode_problem(qwen()).inputs.at(v.input).name, "qkv");
  EXPECT_EQ(v.offset_bytes, int64_t{2} * 4096 * (2 * 6144 + 5120));
  EXPECT_EQ(Shape({v.rows, v.width}), Shape({1024, 4096}));

  const Params params = qwen(weights("q4_0"));
  const step::StoredMatrix head =
      step::stored_matrix(step::step_of(Phase::decode, params), 0, Matrix::head);
  EXPECT_EQ(head.offset_bytes, 36 * kQwenLayerWeights / 32 * 18);
  EXPECT_THAT(decode_problem(params).inputs.at(head.input).shape,
              ElementsAre(head.offset_bytes + kQwenHeadWeights / 32 * 18));
}

TEST(StepTensors, HoldEachExpertWhereItIsSaidToLie) {
  const Params dense = qwen_experts({});
  const step::Step in_bf16 = step::step_of(Phase::decode, dense);
  const step::StoredMatrix up = step::stored_matrix(in_bf16, 2, Matrix::up, 5);
  EXPECT_EQ(decode_problem(dense).inputs.at(up.input).name, "gate_up");
  EXPECT_EQ(up.offset_bytes, 2 * kExpertWeights * (2 * (2 * 128 + 5) + 1));
  EXPECT_EQ(step::stored_matrix(in_bf16, 2, Matrix::o).offset_bytes, 2 * 2 * 2048 * 4096);

  const step::Step in_blocks = step::step_of(Phase::decode, qwen_experts(weights("q4_0")));
  const int64_t attention = int64_t{2048} * (5120 + 4096);
  const step::StoredMatrix down = step::stored_matrix(in_blocks, 1, Matrix::down, 5);
  EXPECT_EQ(down.offset_bytes, (2 * attention + (5 * 128 + 5) * kExpertWeights) / 32 * 18);
  EXPECT_EQ(Shape({down.rows, down.width}), Shape({2048, 768}));
}

TEST(StepTensors, HaveTheRouterInBf16BeforeTheMatrices) {
  for (const char* name : {"bf16", "fp8", "w4a16", "q4_k"}) {
    const Params params = qwen_experts(weights(name));
    const step::Step whole = step::step_of(Phase::decode, params);
    const int place = step::stack_of(whole, step::Linear::router).input;
    EXPECT_EQ(place, step::inputs_of(whole).first_matrix - 1) << name;
    const Input router = decode_problem(params).inputs.at(place);
    EXPECT_EQ(router.name, "router");
    EXPECT_EQ(router.dtype, DType::bf16);
    EXPECT_THAT(router.shape, ElementsAre(48, 128, 2048));
  }
}

TEST(StepCost, CountsOnlyTheChosenExpertsOfQuantisedWeights) {
  const auto for_one_more = [](const Params& storage) {
    const auto read_bytes = [&](int64_t top_k) {
      return decode_problem(qwen_experts(with(storage, {{"top_k", top_k}}))).cost.read_bytes;
    };
    return read_bytes(8) - read_bytes(7);
  };
  const int64_t blocks = 48 * kExpertWeights / 256;
  EXPECT_EQ(for_one_more(weights("w4a16")), 3 * blocks * (128 + 5));
  const std::string types = "q4_k/q4_k/q4_k/q4_k/q4_k/q4_k/q6_k:24+q4_k:24/q6_k";
  EXPECT_EQ(for_one_more(with(weights("mixed"), {{"types", types}})),
            blocks * (2 * 144 + (210 + 144) / 2));
}

TEST(StepCost, CountsTheWeightsAndTheVisibleCache) {
  const int64_t weights_bytes = 2 * (36 * kQwenLayerWeights + kQwenHeadWeights);
  const int64_t token_bytes = int64_t{36} * 2 * 2 * 1024;
  const int64_t small_bytes = 8 + 2 * (4096 * (2 + 72) + 36 * 256) + 4 * 128;
  const Cost cost = decode_problem(qwen()).cost;
  EXPECT_EQ(cost.read_bytes, weights_bytes + 1023 * token_bytes + small_bytes);
  EXPECT_EQ(cost.written_bytes, 8 + 2 * (151'936 + 73 * 4096) + token_bytes);
  EXPECT_EQ(cost.flops, static_cast<double>(weights_bytes + int64_t{36} * 4 * 4096 * 1024));
  EXPECT_EQ(cost.read_bytes - decode_problem(qwen({{"window", int64_t{24}}})).cost.read_bytes,
            1000 * token_bytes);
  EXPECT_EQ(decode_problem(qwen({{"experts", int64_t{4}}, {"top_k", int64_t{1}}})).cost.read_bytes,
            cost.read_bytes + int64_t{36} * 4 * 4096 * 2);
}

TEST(StepCost, OfAPrefillIsThatOfItsProductsAndAttention) {
  const Params params =
      qwen({{"shape", Shape{2, 4096}}, {"window", int64_t{100}}, {"local", std::string("10")}});
  double flops = 0;
  for (const step::Part& part : step::parts_of(step::step_of(Phase::prefill, params))) {
    const Cost cost = find_benchmark(part.benchmark).problem(part.params).cost;
    if (cost.unit == "tensor_bf16") flops += static_cast<double>(part.calls) * cost.flops;
  }
  const Problem problem = find_benchmark("step/prefill").problem(params);
  EXPECT_DOUBLE_EQ(problem.cost.flops, flops);
  EXPECT_EQ(problem.cost.tokens, 8192);
  EXPECT_THAT(problem.notes, Contains(HasSubstr("19 of its 8192 rows")));
}

}  // namespace
}  // namespace warpgauge::testing
