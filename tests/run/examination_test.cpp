// Health checks of several made-up GPUs, with real processes.

#include "run/health_check.hpp"

#include <unistd.h>

#include "core/health_rows.hpp"
#include "core/stopwatch.hpp"
#include "core/text.hpp"
#include "run/gpu_claim.hpp"
#include "support/helpers.hpp"

namespace warpgauge::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Words = std::vector<std::string>;

std::string uuid_of(int index) {
  return "GPU-" + std::to_string(getpid()) + "-" + std::to_string(index);
}

/// Each slot's `visible` is the script of its worker.
std::vector<health::Checkup> examine_scripts(const Words& scripts, std::vector<GpuSlot> slots = {},
                                             double soak_s = 0) {
  for (const std::string& script : scripts)
    slots.push_back({static_cast<int>(slots.size()), script});
  const auto command = [](const GpuSlot& slot) {
    return Words{std::filesystem::read_symlink("/proc/self/exe").parent_path() / "fake_worker",
                 "gpu=" + uuid_of(slot.index), slot.visible};
  };
  return examine(slots, {.limit_s = 6, .soak_s = soak_s, .worker_command = command});
}

Words benchmarks_of(const health::Checkup& checkup) {
  Words names;
  for (const Result& row : checkup.rows) {
    if (names.empty() || names.back() != row.benchmark) names.push_back(row.benchmark);
  }
  return names;
}

TEST(HealthCheck, NoGpuStopsTheOthers) {
  const std::vector<GpuSlot> known{{0, "", {.fault = "fell off the bus", .is_lost = true}},
                                   {1, "", {.uuid = "GPU-m", .is_in_mig_mode = true}}};
  const Stopwatch stopwatch;
  const auto checkups = examine_scripts({"busy", "start=hang", "start=no_gpu",
                                         "health/pattern=crash", "transfer/host_copy=hang", "fine"},
                                        known);
  EXPECT_LT(stopwatch.elapsed_ms(), 30'000);
  EXPECT_TRUE(checkups[0].is_lost);
  EXPECT_THAT(checkups[1].obstacle, HasSubstr("MIG mode"));
  EXPECT_THAT(checkups[2].obstacle, HasSubstr("another process"));
  EXPECT_THAT(benchmarks_of(checkups[2]), ElementsAre(health::kState));
  EXPECT_THAT(checkups[3].obstacle, HasSubstr("no answer"));
  EXPECT_THAT(checkups[4].obstacle, HasSubstr("cannot be used"));
  EXPECT_EQ(checkups[5].rows.back().status, Status::crashed);
  EXPECT_EQ(checkups[6].rows.back().status, Status::timeout);
  EXPECT_EQ(checkups[7].obstacle, "");
  EXPECT_THAT(benchmarks_of(checkups[7]),
              ElementsAre("memory/dram", health::kPattern, health::kCopies, health::kTensor,
                          health::kState));
}

TEST(HealthCheck, AGpuThatCannotBeOpenedIsNoFailureUnlessOneIsLost) {
  std::vector<GpuSlot> slots = slots_of({{.fault = "GPU 3 is lost", .is_lost = true}}, "3");
  slots.front().visible = "start=no_gpu";
  const auto checkups = examine_scripts({"own=no_gpu"}, slots);
  EXPECT_TRUE(checkups[0].is_lost);
  EXPECT_THAT(checkups[1].obstacle, HasSubstr("could not be opened"));
  EXPECT_THAT(benchmarks_of(checkups[1]), ElementsAre(health::kState));
}

TEST(HealthCheck, RatesThatWereTakenBesideAnotherProcessAreDropped) {
  const Words scripts{std::string("busy_in=") + health::kState, "busy_in=memory/dram"};
  for (const health::Checkup& checkup : examine_scripts(scripts)) {
    EXPECT_THAT(checkup.obstacle, HasSubstr("began to use it"));
    EXPECT_THAT(benchmarks_of(checkup), ElementsAre(health::kPattern, health::kState));
  }
}

// Each load takes 0.9 s, so 16 of them fit in the limit only if they run at once.
TEST(HealthCheck, AllGpusAreLoadedAtOnce) {
  for (const health::Checkup& checkup : examine_scripts(Words(16, "fine")))
    EXPECT_EQ(checkup.obstacle, "");
}

TEST(HealthCheck, AGpuThatAnotherCheckHasIsLeftAlone) {
  const GpuClaim claim(uuid_of(0));
  const health::Checkup checkup = examine_scripts({"fine"}).front();
  EXPECT_THAT(checkup.obstacle, HasSubstr("another warpgauge"));
  EXPECT_EQ(checkup.run.device.uuid, "");
  EXPECT_TRUE(checkup.rows.empty());
}

TEST(HealthCheck, ASoakGoesOnPastTheLimit) {
  const health::Checkup checkup = examine_scripts({"fine"}, {}, 6).front();
  EXPECT_EQ(checkup.obstacle, "");
  double last_s = 0;
  for (const Result& row : checkup.rows)
    last_s = row.find_metric(health::kElapsed).value_or(last_s);
  EXPECT_GE(last_s, 6);
}

Words visible_of(const std::vector<GpuSlot>& slots) {
  Words words;
  for (const GpuSlot& slot : slots) words.push_back(slot.visible);
  return words;
}

TEST(Slots, FollowCudaVisibleDevicesAndTheRank) {
  const std::vector<InstalledGpu> installed{{.uuid = "GPU-aaaa"}, {.uuid = "GPU-bbbb"}};
  const std::vector<GpuSlot> all = slots_of(installed, std::nullopt);
  EXPECT_THAT(visible_of(all), ElementsAre("GPU-aaaa", "GPU-bbbb"));
  EXPECT_THAT(visible_of(choose_slots(all, "bbbb", std::nullopt)), ElementsAre("GPU-bbbb"));
  EXPECT_THAT(visible_of(slots_of(installed, "")), ElementsAre());
  EXPECT_THAT(visible_of(slots_of(installed, "1,1,MIG-c,-1,0")), ElementsAre("1", "MIG-c"));
  EXPECT_EQ(slots_of(installed, "GPU-b").front().known.uuid, "GPU-bbbb");
  const Rank second{.local_number = 1, .local_count = 3};
  EXPECT_THAT(visible_of(choose_slots(slots_of({}, "4,6,7"), "", second)), ElementsAre("6"));
}

}  // namespace
}  // namespace warpgauge::testing
