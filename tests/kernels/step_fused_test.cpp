#include <map>
#include <set>

#include "kernels/step/fused/plan.hpp"
#include "support/helpers.hpp"

namespace warpgauge::step::fused {
namespace {

using quant::ptx::Job;
using quant::ptx::JobKind;
using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
constexpr int kBlocks = 132;

Step qwen3() {
  return {.length = 1024,
          .layers = 36,
          .hidden = 4096,
          .heads = 32,
          .kv_heads = 8,
          .head_dim = 128,
          .ffn = 12'288,
          .vocab = 151'936};
}

TEST(FusedStep, ReadsEachWeightOnce) {
  const Plan plan = make_plan(qwen3(), kBlocks);
  EXPECT_EQ(plan.weight_bytes(),
            int64_t{2} * 4096 * (36 * (2 * 4096 + 2 * 1024 + 3 * 12'288) + 151'936));
  std::set<std::pair<int, int64_t>> places;
  for (const auto& matrix : plan.matrices) places.emplace(matrix.input, matrix.offset_bytes);
  EXPECT_EQ(places.size(), 253);
}

TEST(FusedStep, TagsEachHalfOfALayer) {
  Step step = qwen3();
  step.layers = 1;
  step.has_post_norms = true;
  std::map<uint32_t, std::vector<int>> roles;
  for (const Job& job : make_plan(step, kBlocks).jobs) roles[job.tag].push_back(job.role);
  EXPECT_THAT(roles[0], ElementsAre(kEmbed));
  EXPECT_THAT(roles[1],
              ElementsAre(kProject, kProject, kProject, kAttend, kMerge, kUpdate, kNormAndAdd));
  EXPECT_THAT(roles[2], ElementsAre(kGate, kUp, kUpdate, kNormAndAdd));
  EXPECT_THAT(roles[3], ElementsAre(kHead));
}

TEST(FusedStep, SharesTheKeysOverTheCard) {
  Step step = qwen3();
  step.window = 100;
  EXPECT_THAT(make_plan(step, kBlocks).keys,
              ElementsAre(FieldsAre(0, 16, 16), FieldsAre(924, 2, 2)));
  step.batch = 8;
  step.length = 32'769;
  EXPECT_THAT(make_plan(step, kBlocks).keys[0], FieldsAre(0, 513, 2));
  // Two blocks take the 16 query heads of each KV head, and there are more of those than SMs.
  step.heads = 256;
  step.kv_heads = 16;
  const Plan plan = make_plan(step, kBlocks);
  EXPECT_EQ(plan.keys[0].shares, 1);
  EXPECT_EQ(std::ranges::find(plan.jobs, JobKind::own, &Job::kind)->strips, 256);
}

TEST(FusedStep, NamesWhatItCannotTake) {
  const auto refusal = [](auto Step::* member, auto value) {
    Step step = qwen3();
    step.*member = value;
    return testing::error_from([&] { make_plan(step, kBlocks); }, ErrorKind::unsupported);
  };
  EXPECT_THAT(refusal(&Step::experts, 257), HasSubstr("256 experts"));
  EXPECT_THAT(refusal(&Step::weights, Weights::fp8), HasSubstr("bf16"));
  EXPECT_THAT(refusal(&Step::batch, 9), HasSubstr("up to 8"));
  EXPECT_THAT(refusal(&Step::head_dim, 96), HasSubstr("64, 128 or 256"));
  EXPECT_THAT(refusal(&Step::hidden, 896), HasSubstr("4096x896"));
}

}  // namespace
}  // namespace warpgauge::step::fused
