// The check of a step passes code that rounds as real code does, and fails code with a fault.

#include <set>

#include "kernels/step/check/reference.hpp"
#include "kernels/step/check/sample.cuh"
#include "kernels/step/host_case.hpp"
#include "kernels/step/plain_step.cuh"
#include "support/helpers.hpp"

namespace warpgauge::testing {
namespace {

using step::Phase;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::StartsWith;

std::string name_of(Phase phase) { return phase == Phase::decode ? "step/decode" : "step/prefill"; }

struct PlainCase : HostCase {
  PlainCase(Phase phase, const Params& given, Style style = Style::composed,
            Fault fault = Fault::none, uint64_t seed = 1)
      : HostCase(name_of(phase), given, seed) {
    PlainStep(step::step_of(phase, params), call, style, fault).run();
  }

  void set(int output, int64_t i, double value) const {
    write_element(call.outputs[output].data, call.outputs[output].dtype, i, value);
  }
  [[nodiscard]] double get(int output, int64_t i) const {
    return read_element(call.outputs[output].data, call.outputs[output].dtype, i);
  }
};

Params tiny(const Params& changes = {}) {
  return with({{"shape", Shape{2, 12}},
               {"layers", int64_t{2}},
               {"hidden", int64_t{128}},
               {"heads", int64_t{4}},
               {"kv_heads", int64_t{2}},
               {"head_dim", int64_t{32}},
               {"ffn", int64_t{128}},
               {"vocab", int64_t{96}}},
              changes);
}

Params weights(const std::string& name) { return {{"weights", name}}; }

void expect_to_pass(Phase phase, int64_t most_rows) {
  for (const Params& params : small_steps(name_of(phase), most_rows)) {
    const step::Step step = step::step_of(phase, find_benchmark(name_of(phase)).complete(params));
    SCOPED_TRACE(to_string(params));
    const bool is_gguf = step.weights == step::Weights::gguf;
    if (!is_gguf) {
      EXPECT_EQ(PlainCase(phase, params).flaw(), "");
      EXPECT_EQ(PlainCase(phase, params, Style::eager).flaw(Author::others), "");
    }
    if (phase == Phase::decode) EXPECT_EQ(PlainCase(phase, params, Style::fused).flaw(), "");
  }
}

TEST(StepCheck, PassesEveryKindOfDecode) { expect_to_pass(Phase::decode, 3); }
TEST(StepCheck, PassesEveryKindOfPrefill) { expect_to_pass(Phase::prefill, 16); }

void expect_to_fail(Fault fault, const Params& traits, const std::string& output) {
  for (const Phase phase : {Phase::decode, Phase::prefill}) {
    SCOPED_TRACE(name_of(phase) + " " + to_string(traits));
    EXPECT_THAT(PlainCase(phase, tiny(traits), Style::composed, fault).flaw(), StartsWith(output));
    EXPECT_THAT(PlainCase(phase, tiny(traits), Style::eager, fault).flaw(Author::others),
                StartsWith(output));
  }
}

TEST(StepCheck, SeesAWrongRotation) {
  expect_to_fail(Fault::wrong_position, {}, "states");
  expect_to_fail(Fault::wrong_table, {{"window", int64_t{5}}, {"rotary_tables", int64_t{2}}},
                 "states");
}

/// In a sequence of one token the key changes no state, so only the check of the cache sees it.
TEST(StepCheck, SeesAWrongNewKey) {
  for (const Phase phase : {Phase::decode, Phase::prefill}) {
    const PlainCase spoilt(phase, tiny({{"shape", Shape{2, 1}}}));
    spoilt.set(step::kKeyCache, 3, spoilt.get(step::kKeyCache, 3) + 0.25);
    EXPECT_THAT(spoilt.flaw(), StartsWith("k_cache"));
  }
}

TEST(StepCheck, SeesOneKeyTooManyOrTooFew) {
  for (const Fault fault : {Fault::window_too_long, Fault::window_too_short}) {
    expect_to_fail(fault, {{"window", int64_t{7}}}, "states");
    expect_to_fail(fault,
                   {{"shape", Shape{4, 80}}, {"window", int64_t{64}}, {"heads", int64_t{16}}},
                   "states");
  }
}

TEST(StepCheck, SeesAttentionOverTheWrongCache) {
  expect_to_fail(Fault::wrong_kv_head, {}, "states");
  EXPECT_THAT(PlainCase(Phase::decode, tiny(), Style::composed, Fault::stale_cache).flaw(),
              StartsWith("states"));
  EXPECT_THAT(PlainCase(Phase::decode, tiny(), Style::composed, Fault::unwritten_cache).flaw(),
              StartsWith("k_cache"));
}

TEST(StepCheck, SeesAMissingOperator) {
  expect_to_fail(Fault::no_bias, {{"has_bias", true}}, "states");
  expect_to_fail(Fault::no_head_norm, {}, "states");
  expect_to_fail(Fault::no_post_norm, {{"has_post_norms", true}}, "states");
  expect_to_fail(Fault::no_softcap, {{"softcap", 8.0}}, "states");
  expect_to_fail(Fault::no_logit_cap, {{"logit_cap", 30.0}}, "logits");
  expect_to_fail(Fault::no_residual, {}, "states");
}

TEST(StepCheck, SeesTheOtherActivation) {
  expect_to_fail(Fault::other_activation, {}, "states");
  expect_to_fail(Fault::other_activation, {{"uses_gelu", true}}, "states");
}

TEST(StepCheck, SeesAnUpdateThatIsThreePercentOff) {
  const Params wide =
      tiny({{"hidden", int64_t{256}}, {"ffn", int64_t{512}}, {"heads", int64_t{8}}});
  for (const char* name : {"bf16", "w4a16", "q4_0"}) {
    const PlainCase wrong(Phase::decode, with(wide, weights(name)), Style::fused,
                          Fault::larger_update);
    EXPECT_THAT(wrong.flaw(), StartsWith("states")) << name;
    EXPECT_EQ(wrong.flaw(Author::us, {.rtol = 0.1}), "") << name;
  }
}

TEST(StepCheck, SeesFaultsThroughQuantisedWeights) {
  for (const char* name : {"fp8", "w4a16", "q4_0"}) {
    const Params params = tiny(with(weights(name), {{"window", int64_t{3}}}));
    for (const Fault fault : {Fault::window_too_short, Fault::wrong_kv_head, Fault::no_residual}) {
      EXPECT_THAT(PlainCase(Phase::decode, params, Style::composed, fault).flaw(),
                  StartsWith("states"))
          << name;
    }
  }
}

TEST(StepCheck, SeesWrongRouting) {
  const Params experts{{"experts", int64_t{8}}, {"top_k", int64_t{2}}};
  expect_to_fail(Fault::wrong_expert, experts, "expert_ids");
  expect_to_fail(Fault::unreported_expert, experts, "states");
  expect_to_fail(Fault::no_renormalizing, experts, "states");
  for (const bool is_repeated : {false, true}) {
    const PlainCase spoilt(Phase::decode, tiny(experts));
    spoilt.set(step::kExpertIds, 1, is_repeated ? spoilt.get(step::kExpertIds, 0) : 8);
    EXPECT_NE(spoilt.flaw(), "");
  }
}

TEST(StepCheck, SeesWrongRoutingThroughQuantisedExperts) {
  for (const char* name : {"w4a16", "q4_0"}) {
    const Params params =
        tiny(with(weights(name), {{"experts", int64_t{8}}, {"top_k", int64_t{2}}}));
    const auto flaw = [&](Fault fault) {
      return PlainCase(Phase::decode, params, Style::fused, fault).flaw();
    };
    EXPECT_EQ(flaw(Fault::none), "") << name;
    EXPECT_THAT(flaw(Fault::wrong_expert), StartsWith("expert_ids")) << name;
    EXPECT_THAT(flaw(Fault::unreported_expert), StartsWith("states")) << name;
    EXPECT_THAT(flaw(Fault::no_renormalizing), StartsWith("states")) << name;
  }
}

TEST(StepCheck, SeesTheLogitsOfAnotherTokenAndAWrongChoice) {
  EXPECT_THAT(
      PlainCase(Phase::prefill, tiny(), Style::composed, Fault::logits_of_first_token).flaw(),
      StartsWith("logits"));
  const PlainCase spoilt(Phase::decode, tiny());
  for (const double token : {std::fmod(spoilt.get(step::kToken, 1) + 1, 96), 96.0, -1.0}) {
    spoilt.set(step::kToken, 1, token);
    EXPECT_THAT(spoilt.flaw(), StartsWith("token"));
  }
}

TEST(StepCheck, HoldsTheEmbeddingAndTheOldCacheExactly) {
  const int64_t past_the_end = int64_t{12} * 64;
  for (const auto& [output, i, name] :
       {std::tuple<int, int64_t, const char*>{step::kStates, 5, "states"},
        {step::kValueCache, 5, "v_cache"},
        {step::kKeyCache, past_the_end, "k_cache"}}) {
    const PlainCase spoilt(Phase::decode, tiny());
    spoilt.call.outputs[output].as<uint16_t>()[i] ^= 1U;
    EXPECT_THAT(spoilt.flaw(), StartsWith(name));
  }
}

TEST(StepCheck, SamplesManyRowsAndSaysSo) {
  for (const auto& [phase, shape] :
       {std::pair{Phase::prefill, Shape{3, 50}}, {Phase::decode, Shape{150, 3}}}) {
    const PlainCase many(phase, tiny({{"shape", shape}}));
    EXPECT_EQ(many.flaw(), "");
    EXPECT_THAT(many.problem.notes, Contains(HasSubstr("64 of its 150 rows")));
    for (const int64_t row : {17, 70, 101}) {
      const int64_t i = (int64_t{3} * 150 + row) * 128;
      const double kept = many.get(step::kStates, i);
      many.set(step::kStates, i, NAN);
      EXPECT_THAT(many.flaw(), StartsWith("states"));
      many.set(step::kStates, i, kept);
    }
  }
}

TEST(StepCheck, DrawsEndsEdgesAndOtherRowsInEachLayer) {
  const auto rows_of = [](uint64_t key, int64_t layer) {
    const CheckedInput tokens{{.key = key}};
    const CheckIo io{&tokens};
    const step::noise::Sample sample{
        .count = 16, .is_drawn = true, .batch = 1, .tokens = 4096, .layer = layer};
    std::set<int64_t> rows;
    for (int64_t n = 0; n < sample.count; ++n) rows.insert(sample.row(Io(io), n));
    return rows;
  };
  for (int64_t layer = 0; layer < 36; ++layer) {
    const std::set<int64_t> rows = rows_of(1, layer);
    EXPECT_EQ(std::pair(*rows.begin(), *rows.rbegin()), std::pair(int64_t{0}, int64_t{4095}));
    EXPECT_TRUE(std::ranges::any_of(
        rows, [&](int64_t row) { return row % 16 == 0 && rows.contains(row - 1); }));
    EXPECT_NE(rows, rows_of(1, layer + 1));
    EXPECT_NE(rows, rows_of(2, layer));
  }
}

}  // namespace
}  // namespace warpgauge::testing
