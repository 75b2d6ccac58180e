// From the plan of a model's step to its table, with a worker that needs no GPU.

#include "core/results_file.hpp"
#include "report/views/step.hpp"
#include "report/write/writers.hpp"
#include "run/fake_workers.hpp"
#include "run/step_plan.hpp"
#include "run/sweep.hpp"

namespace warpgauge::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class StepSweep : public Recovery {
 protected:
  /// As it is read back.
  report::StepTable measure(int64_t memory_bytes, const Words& script = {}) {
    const SweepOptions options{
        .gpu = {.info = {.name = "Fake", .uuid = "GPU-aaaa", .memory_bytes = memory_bytes}},
        .folder = dir.path(),
        .native_worker = worker(script)};
    ResultSet outcome;
    run_sweep(make_step_plan(plan_steps({.model = "qwen3-8b"}), {}, memory_bytes), options,
              outcome);
    read_results(dir.path(), saved);
    return report::steps_of(report::group_by_run(saved).at(0)).at(0);
  }

  [[nodiscard]] std::string screen() const {
    return report::write_terminal(report::compose_step_screen(saved), false);
  }

  ResultSet saved;
};

TEST_F(StepSweep, StoresEachFloorFromTheCeilingsOfTheRun) {
  const report::StepTable step = measure(80'000'000'000);
  // The worker's DRAM gives 1,000 GB/s, and a decode reads all but the embeddings.
  const auto read_bytes =
      static_cast<double>(step.info.weight_bytes + step.info.cache_bytes) - (2.0 * 151'936 * 4096);
  EXPECT_NEAR(step.floor_us().value_or(0), read_bytes / 1e6, 20);
  EXPECT_GT(step.sum_us(), step.floor_us());
  EXPECT_FALSE(step.is_cut());
  EXPECT_THAT(screen(), AllOf(HasSubstr("Qwen3-8B: decode  batch 1, context 1,024, bf16 weights"),
                              HasSubstr("run by fused"), HasSubstr("Most to gain"),
                              Not(HasSubstr("extrapolated"))));
}

TEST_F(StepSweep, RunsTheLayersThatFit) {
  const report::StepTable step = measure(16'000'000'000);
  ASSERT_NE(step.fastest(), nullptr);
  EXPECT_EQ(step.fastest()->params.integer("layers"), step.info.layers_run);
  EXPECT_GT(step.time_us(*step.fastest()), step.floor_us());
  EXPECT_THAT(screen(), AllOf(HasSubstr("of the 36 layers"), HasSubstr("run by cuda, extrapolated"),
                              HasSubstr("it does not fit in the card's")));
}

TEST_F(StepSweep, KeepsTheTableWhereNoLayerFits) {
  const report::StepTable step = measure(4'000'000'000);
  EXPECT_TRUE(step.whole.empty());
  EXPECT_TRUE(step.sum_us());
  EXPECT_THAT(screen(), HasSubstr("no room to check one layer"));
}

TEST_F(StepSweep, NamesThePartThatCrashed) {
  const report::StepTable step = measure(80'000'000'000, {"cuda@1x6144x4096=crash"});
  EXPECT_FALSE(step.sum_us());
  EXPECT_TRUE(step.floor_us());
  EXPECT_THAT(screen(), AllOf(HasSubstr("No sum, since qkv is not ok: crashed"),
                              Not(HasSubstr("sum of our kernels"))));
}

}  // namespace
}  // namespace warpgauge::testing
