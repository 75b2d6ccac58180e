#include <gtest/gtest.h>

#include "kernels/step/model_rules.hpp"
#include "measure/spec/benchmark.hpp"
#include "models/gguf_builder.hpp"
#include "models/model.hpp"

namespace warpgauge {
namespace {

Shape shape_of(const std::string& benchmark, size_t rule, const ModelStep& step) {
  const ModelRule& cases_of = find_benchmark(benchmark).sizes.by_model.at(rule);
  return cases_of(load_model("qwen3-8b"), step).front().params.shape();
}

TEST(ModelStep, GivesRowsForEveryTokenOfTheBatch) {
  const ModelStep step{.tokens = 3, .batch = 4, .context = 100};
  EXPECT_EQ(shape_of("op/rms_norm", 0, step), (Shape{12, 4096}));
  EXPECT_EQ(shape_of("gemm/gemm", 0, step), (Shape{12, 6144, 4096}));
}

TEST(ModelStep, GivesScoresOverTheContextAndTheNewTokens) {
  EXPECT_EQ(shape_of("op/softmax", 1, {.tokens = 1, .batch = 4, .context = 100}),
            (Shape{128, 101}));
}

TEST(ModelStep, TakesEachMatrixsTypeFromAGgufFile) {
  using enum quant::Format;
  testing::GgufBuilder file = testing::small_llama();
  file.weight(1, "ffn_down", {96, 64}, testing::kQ8);
  const Model model = testing::read_gguf(file);
  const step::Storage storage = step::own_storage(model);
  const step::Step whole = step::step_for(model, step::Phase::decode, storage);
  const auto types_of = [](const step::Step& of, Matrix matrix) {
    return of.types.at(static_cast<size_t>(matrix));
  };
  EXPECT_EQ(storage.name, "f16+q8_0");
  EXPECT_EQ(types_of(whole, Matrix::down), (std::vector{f16, q8_0, f16}));
  EXPECT_EQ(types_of(whole, Matrix::head), std::vector{q8_0});
  EXPECT_EQ(types_of(step::first_layers_of(whole, 2), Matrix::down), (std::vector{f16, q8_0}));
  EXPECT_EQ(step::params_of(whole).text("weights"), "mixed");
}

TEST(ModelStep, HasGemmasWindowInEveryOtherLayer) {
  const step::Step whole = step::step_for(load_model("gemma-2-9b"), step::Phase::prefill, {});
  EXPECT_EQ(whole.window_of(40), 4096);
  EXPECT_EQ(whole.window_of(41), 0);
  EXPECT_EQ(whole.scale, 1.0 / 16);
  EXPECT_EQ(whole.softcap, 50);
  EXPECT_EQ(whole.logit_cap, 30);
  EXPECT_TRUE(whole.has_post_norms && whole.uses_gelu);
}

}  // namespace
}  // namespace warpgauge
