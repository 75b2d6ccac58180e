// What a probe sweeps and what `--set` may change about it, and where on the machine it runs.

#include "core/numbers.hpp"
#include "gpu/host/numa.hpp"
#include "measure/spec/axes.hpp"
#include "probes/device/topology.hpp"
#include "run/plan.hpp"
#include "support/helpers.hpp"

namespace warpgauge::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

TEST(Axes, HaveBothEndsAndEvenStepsInEachOctave) {
  EXPECT_THAT(octaves(1, 12), ElementsAre(1, 2, 4, 8, 12));
  EXPECT_THAT(octaves(9, 32, 4), ElementsAre(9, 10, 12, 14, 16, 20, 24, 28, 32));
  EXPECT_THAT(octaves(1, 4, 64), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(octaves(7, 7), ElementsAre(7));
  EXPECT_THAT(octaves(8, 7), IsEmpty());
  EXPECT_THAT(counting(0, 3), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(counting(3, 0), IsEmpty());
}

TEST(Axes, KeepToWholeMultiplesWithinTheirEnds) {
  EXPECT_THAT(octaves(100, 700, 8, 128), ElementsAre(128, 256, 384, 512, 640));
  EXPECT_THAT(octaves(130, 250, 8, 128), IsEmpty());
}

std::vector<int64_t> sizes_with(const std::string& assignments,
                                IntegerRange range = {64, 4096, 64}) {
  const Plan plan = make_plan({.patterns = {"memory/latency"}, .assignments = {assignments}});
  return sweep_sizes(swept(metric::kSize, "", range), 256, 1024, 1, plan.settings);
}

TEST(Sizes, FollowTheSettings) {
  EXPECT_THAT(sizes_with("samples=3"), ElementsAre(256, 512, 1024));
  EXPECT_THAT(sizes_with("per_octave=2"), ElementsAre(256, 384, 512, 768, 1024));
  EXPECT_THAT(sizes_with("min_bytes=600"), ElementsAre(640, 1024));
  EXPECT_THAT(sizes_with("min_bytes=1KiB,max_bytes=3KiB"), ElementsAre(1024, 2048, 3072));
}

TEST(Sizes, StayWithinWhatTheProbeAllows) {
  EXPECT_THAT(sizes_with("min_bytes=1,max_bytes=1TiB"),
              ElementsAre(64, 128, 256, 512, 1024, 2048, 4096));
  EXPECT_THAT(sizes_with("per_octave=8,max_bytes=1500", {64, 4096, 64, true}),
              ElementsAre(256, 512, 1024));
  EXPECT_THAT(sizes_with("min_bytes=1GiB,max_bytes=2GiB"), IsEmpty());
  EXPECT_THAT(sizes_with("max_bytes=32"), IsEmpty());
}

Plan plan_of(const std::string& patterns, const std::string& assignments) {
  return make_plan({.patterns = {patterns}, .assignments = {assignments}});
}

TEST(SweptParameters, AreInTheCaseOnlyIfTheyAreGiven) {
  const Plan whole = plan_of("memory/latency", "samples=9");
  ASSERT_THAT(whole.cases, SizeIs(1));
  EXPECT_TRUE(whole.cases[0].params.empty());
  EXPECT_EQ(whole.settings.samples, 9);
  const Plan point = plan_of("memory/latency", "size_bytes=16KiB,hint=CG");
  ASSERT_THAT(point.cases, SizeIs(1));
  EXPECT_EQ(to_string(point.cases[0].params), "hint=cg size_bytes=16384");
}

TEST(SweptParameters, AreRefusedWithTheValuesThatWouldDo) {
  for (const auto& [probe, assignment, message] : std::vector<std::array<std::string, 3>>{
           {"memory/latency", "hint=texture", "hint 'texture'; choose from ca, cg, cs, dram"},
           {"transfer/host_copy", "memory=pined", "did you mean 'pinned'?"},
           {"memory/warps", "warps=0", "warps must be from 1 to 32, not 0"},
           {"memory/warps", "warps=33", "warps must be from 1 to 32, not 33"},
           {"memory/warps", "warps=many", "warps: 'many' is not a whole number"},
           {"memory/sector", "stride_bytes=12", "a multiple of 8 from 8 to 512, not 12"},
           {"memory/cp_async", "width_bytes=12", "a power of two from 4 to 16, not 12"},
           {"memory/sector", "finding=sector", "unknown key 'finding'"}}) {
    const Selection selection{.patterns = {probe}, .assignments = {assignment}};
    EXPECT_THAT(error_from([&] { make_plan(selection); }), HasSubstr(message));
  }
}

TEST(SweptParameters, ThatOneProbeRefusesLeaveTheOthersToRun) {
  const Plan plan = plan_of("memory/levels,memory/stride", "level=l1");
  ASSERT_THAT(plan.cases, SizeIs(1));
  EXPECT_EQ(plan.cases[0].benchmark->name, "memory/levels");
  EXPECT_THAT(plan.notes, ElementsAre(HasSubstr("skipped memory/stride level=l1: unknown level")));
}

TEST(ProbeSettings, AreRefusedOutsideTheirRanges) {
  const auto refusal = [](const char* assignments) {
    return error_from([&] { plan_of("memory", assignments); });
  };
  for (const char* bad : {"samples=0", "samples=10001"})
    EXPECT_EQ(refusal(bad), "--set: samples must be from 1 to 10000");
  for (const char* bad : {"per_octave=0", "per_octave=65"})
    EXPECT_EQ(refusal(bad), "--set: per_octave must be from 1 to 64");
  EXPECT_EQ(refusal("min_bytes=-1"), "--set: min_bytes must be from 1 to 1099511627776");
  EXPECT_EQ(refusal("max_bytes=2TiB"), "--set: max_bytes must be from 1 to 1099511627776");
  EXPECT_EQ(refusal("min_bytes=2MiB,max_bytes=1MiB"), "--set: min_bytes is above max_bytes");
  EXPECT_EQ(refusal("samples=2.5"), "--set: samples: '2.5' is not a whole number");
  EXPECT_THAT(refusal("max_bytes=64M"), HasSubstr("could count in 1,000s or 1,024s"));
}

std::vector<int> members(const cpu_set_t& cpus) {
  std::vector<int> found;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &cpus)) found.push_back(cpu);
  }
  return found;
}

std::vector<int> allowed_cpus() {
  cpu_set_t cpus;
  EXPECT_EQ(sched_getaffinity(0, sizeof cpus, &cpus), 0);
  return members(cpus);
}

TEST(Numa, ReadsTheKernelsListOfCpus) {
  EXPECT_THAT(members(parse_cpu_list("0-2,8,96-97\n")), ElementsAre(0, 1, 2, 8, 96, 97));
  EXPECT_THAT(members(parse_cpu_list("")), IsEmpty());
  EXPECT_THAT(members(parse_cpu_list("1022-4095,5000")), ElementsAre(1022, 1023));
}

TEST(Numa, SaysWhyItCannotBind) {
  const std::vector<int> before = allowed_cpus();
  EXPECT_EQ(numa_node_of("FFFF:FF:1F.7"), std::nullopt);
  EXPECT_THAT(NumaBinding(std::nullopt).obstacle(), HasSubstr("names no NUMA node"));
  const NumaBinding absent(1023);
  EXPECT_THAT(absent.obstacle(), HasSubstr("may not run on"));
  EXPECT_EQ(allowed_cpus(), before);
}

TEST(Numa, BindsWithinTheAllowedCpusAndGivesThemBack) {
  const std::vector<int> before = allowed_cpus();
  {
    const NumaBinding binding(0);
    EXPECT_THAT(allowed_cpus(), ::testing::IsSubsetOf(before));
  }
  EXPECT_EQ(allowed_cpus(), before);
}

TEST(SmGroups, GrowThroughClustersThatShareAnSm) {
  device::SmGroups groups(8);
  EXPECT_THAT(groups.sizes(), ElementsAre(1, 1, 1, 1, 1, 1, 1, 1));
  groups.join(std::vector{6, 4, 2, 0, 5, 1}, 2);
  EXPECT_THAT(groups.sizes(), ElementsAre(2, 2, 1, 2, 1));
  groups.join(std::vector{4, 6, 2, 3, 5, 1}, 3);
  EXPECT_THAT(groups.sizes(), ElementsAre(4, 3, 1));
  std::vector<int> by_sm(8);
  for (int sm = 0; sm < 8; ++sm) by_sm[sm] = groups.group_of(sm);
  EXPECT_THAT(by_sm, ElementsAre(0, 1, 0, 1, 0, 1, 0, 2));
}

TEST(SmGroups, AreUnsupportedWhereTheNumbersOfSmsHaveGaps) {
  const std::vector placed{0, 4};
  EXPECT_THAT(error_from([&] { device::SmGroups(4).join(placed, 2); }, ErrorKind::unsupported),
              HasSubstr("gaps"));
}

}  // namespace
}  // namespace warpgauge::testing
