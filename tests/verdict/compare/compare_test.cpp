#include "verdict/compare/compare.hpp"

#include <random>

#include "core/text.hpp"
#include "report/reading.hpp"
#include "verdict/compare/compared.hpp"

namespace warpgauge::testing {
namespace {

using report::CompareRules;
using report::Gate;
using report::Outcome;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;

Result sampled(const std::string& primary, double value,
               const std::string& benchmark = "memory/bandwidth") {
  Result row = probe_row(benchmark, {}, primary, value, 50);
  row.samples.assign(5, value);
  return row;
}

Result facts(const Metrics& metrics) {
  return {.run = "r1", .benchmark = "device/limits", .impl = "cuda", .metrics = metrics};
}

/// 2,000 rows, half of them rates. Each is off by up to 1.5%, and each sample by 1% more.
ResultSet noisy_run(unsigned seed, int64_t slowed_row = -1) {
  std::mt19937 random(seed);
  const auto noise = [&](double most) {
    return 1 + (most * (static_cast<double>(random() % 2001) - 1000) / 1000);
  };
  ResultSet results = one_run({});
  for (int64_t i = 0; i < 2000; ++i) {
    Result row = timed(100 * noise(0.015) * (i == slowed_row ? 1.1 : 1), i + 1);
    row.samples.resize(5 + (i % 4));
    for (double& sample : row.samples) sample *= noise(0.01);
    if (i % 2 == 1) {
      row.primary = metric::kBandwidth;
      row.better = "higher";
      for (double& sample : row.samples) sample = 2e5 / sample;
    }
    results.results.push_back(row);
  }
  return results;
}

TEST(Compare, TwoNoisyRunsOfOneBuildPassAtFivePercent) {
  const Compared both(noisy_run(1), noisy_run(2));
  EXPECT_GT(both.changes.count(Outcome::slower), 0);
  EXPECT_EQ(both.changes.gate, Gate::passed);
}

TEST(Compare, OneRowSlowedByTenPercentIsFoundAmongNoisyOnes) {
  for (const int64_t slowed : {700, 701}) {
    const Compared both(noisy_run(1), noisy_run(2, slowed));
    EXPECT_EQ(both.changes.gate, Gate::failed);
    EXPECT_EQ(both.changes.regressions(), 1);
    EXPECT_TRUE(both.changes.rows.at(slowed).regression);
    EXPECT_THAT(both.screen(), HasSubstr(std::to_string(slowed + 1) + "x4096\n"));
  }
}

TEST(Compare, VerdictsFollowTheSamplesAndTheMinimumEffect) {
  EXPECT_EQ(pair_of(timed(100), timed(101)).first().outcome, Outcome::same);
  EXPECT_EQ(pair_of(timed(100), timed(90)).first().outcome, Outcome::faster);
  EXPECT_EQ(pair_of(timed(100), timed(103), {.minimum_effect = 0.1}).first().outcome,
            Outcome::same);
  const Compared under_limit = pair_of(timed(100), timed(103));
  EXPECT_EQ(under_limit.first().outcome, Outcome::slower);
  EXPECT_EQ(under_limit.changes.gate, Gate::passed);
}

TEST(Compare, ALowerRateIsSlower) {
  const Compared both = pair_of(sampled("bandwidth_gbs", 100), sampled("bandwidth_gbs", 80));
  EXPECT_EQ(both.first().outcome, Outcome::slower);
  EXPECT_EQ(both.first().time_ratio, 1.25);
  EXPECT_EQ(pair_of(sampled("gflops", 80), sampled("gflops", 100)).first().outcome,
            Outcome::faster);
  EXPECT_TRUE(pair_of(sampled("gflops", 80), sampled("gflops", 0)).first().regression);
}

TEST(Compare, APassSaysWhatItCouldNotJudge) {
  Result few = timed(101, 2);
  few.samples.resize(4);
  const Compared both(one_run({timed(100), timed(100, 2), timed(100, 3)}),
                      one_run({timed(100), few, timed(100, 4)}),
                      {.limit = 0.05, .allow_missing = true});
  EXPECT_THAT(both.outcomes(),
              ElementsAre(Outcome::same, Outcome::inconclusive, Outcome::only_a, Outcome::only_b));
  EXPECT_EQ(describe_gate(both.changes),
            "Passed: no regression of 5% in 2 rows. Not judged: 1 row only in A; 1 row only in B.");
}

TEST(Compare, RepeatsArePooledAndHaveToAgree) {
  const Compared agreeing(one_run({timed(99), timed(101)}), one_run({timed(110), timed(112)}));
  EXPECT_THAT(agreeing.outcomes(), ElementsAre(Outcome::slower));
  EXPECT_NEAR(agreeing.first().time_ratio.value_or(0), 1.11, 0.001);

  const ResultSet divided = one_run({timed(110), timed(99), timed(110), timed(99), timed(110)});
  EXPECT_EQ(Compared(one_run({timed(100)}), divided).first().outcome, Outcome::inconclusive);
}

TEST(Compare, OneFailedRepeatIsNotHiddenByTheOthers) {
  Result wrong = failed_row("cuda", Status::wrong, "bad");
  wrong.timing = "steady";
  const Compared both(one_run({timed(100)}), one_run({wrong, timed(100)}));
  EXPECT_EQ(both.changes.gate, Gate::failed);
  EXPECT_THAT(notes_on(both.first()), ElementsAre("1 of 2 repeats failed in B"));
}

TEST(Compare, TimingModesAreNeverCompared) {
  Result host = timed(200);
  host.timing = "host";
  host.asked_timing = "steady";
  const Compared both = pair_of(timed(100), host, {.limit = 0.05, .across_settings = true});
  EXPECT_THAT(both.outcomes(), ElementsAre(Outcome::only_a, Outcome::only_b));
  EXPECT_EQ(both.changes.gate, Gate::failed);
  EXPECT_THAT(both.screen(), HasSubstr("1 row only in A, as the timing modes differ"));
  EXPECT_THAT(Compared(one_run({timed(100)}), one_run({host, timed(100)})).outcomes(),
              ElementsAre(Outcome::same, Outcome::only_b));
}

TEST(Compare, SettingsAreCrossedOnlyOnRequestAndIfThePairIsClear) {
  Result off = timed(120);
  off.settings = {{"pdl", false}};
  EXPECT_THAT(pair_of(timed(100), off).screen(), HasSubstr("--across-settings"));
  const CompareRules across{.across_settings = true};
  const Compared both = pair_of(timed(100), off, across);
  EXPECT_THAT(both.outcomes(), ElementsAre(Outcome::slower));
  EXPECT_THAT(notes_on(both.first()), ElementsAre("the defaults in A, pdl=off in B"));

  Result seeded = timed(100);
  seeded.settings = {{"seed", int64_t{1}}};
  EXPECT_THAT(Compared(one_run({timed(100), seeded}), one_run({off}), across).outcomes(),
              ElementsAre(Outcome::only_a, Outcome::only_a, Outcome::only_b));
}

TEST(Compare, ARowThatLosesItsSpeedIsARegression) {
  for (const Status status : {Status::wrong, Status::crashed, Status::timeout, Status::unsupported,
                              Status::out_of_memory}) {
    const Result failed = failed_row("cuda", status, "the cause");
    const Compared broken = pair_of(timed(100), failed);
    EXPECT_THAT(broken.outcomes(), ElementsAre(Outcome::not_measured));
    EXPECT_EQ(broken.changes.gate, Gate::failed);
    EXPECT_THAT(broken.screen(), HasSubstr("the cause"));
    const Compared mended = pair_of(failed, timed(100));
    EXPECT_FALSE(mended.first().regression);
    EXPECT_THAT(mended.screen(), HasSubstr("Other changes of status"));
    EXPECT_FALSE(pair_of(failed, failed).first().regression);
  }
}

TEST(Compare, AFailureWithNoPartnerIsARegression) {
  const Result crashed = failed_row("cuda", Status::crashed, "fault", 2);
  EXPECT_EQ(Compared(one_run({timed(100)}), one_run({timed(100), crashed})).changes.gate,
            Gate::failed);
}

TEST(Compare, DoubtfulRowsAndPeersAreJudgedAndMarked) {
  Result before = kernel_row("torch", 100);
  before.metrics[metric::kClock] = 1980;
  Result after = kernel_row("torch", 120);
  after.metrics[metric::kClock] = 1600;
  after.status = Status::unverified;
  after.throttle_reasons = {"thermal"};
  const Compared both = pair_of(before, after);
  EXPECT_TRUE(both.first().regression);
  EXPECT_FALSE(both.first().broke);
  EXPECT_THAT(notes_on(both.first()),
              ElementsAre("throttled (thermal) in B", "unverified in B", "a lower SM clock in B"));
  const auto differences = find_differences(both.changes);
  ASSERT_EQ(differences.size(), 2);
  EXPECT_EQ(differences[0].b, "1,600 MHz");
  EXPECT_EQ(differences[1].name, "throttled_rows");
}

TEST(Compare, AnIndexOrACountChangesButIsNeverSlower) {
  const Compared moved = pair_of(sampled("gpc", 7), sampled("gpc", 0));
  EXPECT_EQ(moved.first().outcome, Outcome::changed);
  EXPECT_FALSE(moved.first().regression);
  EXPECT_EQ(pair_of(sampled("gpc", 0), sampled("gpc", 0)).first().outcome, Outcome::unchanged);
  EXPECT_EQ(pair_of(sampled("hit_percent", 0.1), sampled("hit_percent", 0.4)).first().outcome,
            Outcome::unchanged);
  Result unplaced = facts({});
  unplaced.benchmark = "memory/bandwidth";
  unplaced.status = Status::unsupported;
  EXPECT_EQ(pair_of(sampled("gpc", 7), unplaced).changes.regressions(), 0);
}

TEST(Compare, FactsAreComparedFigureByFigure) {
  const Compared both = pair_of(
      facts({{"sms", 132}, {"l2_cycles", 200}, {"l1_cycles", 30}, {"ecc", 1}, {"measure_ms", 1}}),
      facts({{"sms", 131}, {"l2_cycles", 201}, {"l1_cycles", 40}, {"measure_ms", 9}}));
  std::vector<std::string> names;
  for (const auto& figure : both.first().changed) names.push_back(figure.metric);
  EXPECT_THAT(names, ElementsAre("ecc", "l1_cycles", "sms"));
  EXPECT_THAT(both.screen(), HasSubstr("40.0 cycles"));
  EXPECT_EQ(both.changes.gate, Gate::nothing_compared);
}

TEST(Compare, TheCeilingsAloneDoNotPassAGateForKernels) {
  Result dram = sampled("bandwidth_gbs", 3000, "memory/dram");
  dram.kind = BenchmarkKind::ceiling;
  const Compared both(one_run({dram, timed(100)}), one_run({dram, timed(100, 2)}));
  EXPECT_EQ(both.changes.gate, Gate::nothing_compared);
  EXPECT_THAT(both.screen(), HasSubstr("no row but the ceilings"));
  EXPECT_EQ(Compared(one_run({dram, timed(100)}), one_run({dram})).changes.gate, Gate::failed);
  EXPECT_EQ(Compared(one_run({dram}), one_run({dram})).changes.gate, Gate::passed);
  EXPECT_EQ(Compared(one_run({dram}), one_run({})).changes.gate, Gate::nothing_compared);
}

TEST(Compare, ListsWhatDiffersInCardAndSoftware) {
  EXPECT_THAT(find_differences(pair_of(timed(1), timed(1)).changes), IsEmpty());
  ResultSet other = one_run({timed(1)});
  RunInfo& run = other.runs.front();
  run.device.name = "Other";
  run.device.max_clock_mhz = 1500;
  run.host.clear();
  run.software = {{"driver", "1.3"}, {"cuda_runtime", "13.0"}};
  std::vector<std::string> found;
  const Compared both(one_run({timed(1)}), other);
  const auto differences = find_differences(both.changes);
  found.reserve(differences.size());
  for (const auto& [name, a, b] : differences) {
    found.push_back(join({name, a, b}, "|"));
  }
  EXPECT_THAT(found, ElementsAre("device_name|NVIDIA H100 80GB HBM3|Other",
                                 "device_max_clock_mhz|1,980 MHz|1,500 MHz", "driver|1.2|1.3",
                                 "torch|3.4|", "cuda_runtime||13.0"));
  EXPECT_THAT(both.screen(), HasSubstr("CUDA toolkit"));
}

TEST(Compare, TheScreenIsShortAndThePageHasEveryRow) {
  ResultSet after = noisy_run(1);
  for (Result& row : after.results) {
    for (double& sample : row.samples) sample *= 1.5;
  }
  ResultSet before = noisy_run(1);
  before.results.push_back(sampled("gops", 100, "sm/rare"));
  after.results.push_back(sampled("gops", 90, "sm/rare"));
  const Compared both(before, after);
  EXPECT_THAT(both.screen(), StartsWith("B against A: 1,001 slower, 1,000 faster, 0 same"));
  EXPECT_THAT(both.screen(), HasSubstr("90.0 GOP/s"));
  EXPECT_LT(occurrences(both.screen(), "\n"), 40);
  for (const ReportFormat format : {ReportFormat::html, ReportFormat::md, ReportFormat::csv}) {
    EXPECT_EQ(occurrences(both.as(format), "warpgauge run "), 2001);
  }
}

TEST(Compare, UsersTextStaysText) {
  Result before = timed(100);
  before.benchmark = "=<script>\x1b|";
  Result after = timed(200);
  after.benchmark = before.benchmark;
  const Compared both = pair_of(before, after);
  EXPECT_THAT(both.as(ReportFormat::html), Not(HasSubstr("=<script>")));
  EXPECT_THAT(both.as(ReportFormat::md), HasSubstr("| =&lt;script&gt;\\\\x1b\\| |"));
  EXPECT_EQ(parse_csv(both.as(ReportFormat::csv)).at(1).at(0), "'=<script>\\x1b|");
  EXPECT_THAT(both.screen(), Not(HasSubstr("\x1b")));
}

TEST(TheGate, FailsAKernelThatCanNoLongerBeTimedInItsMode) {
  Result fallen = timed(100);
  fallen.timing = "host";
  const CompareRules lenient{.limit = 0.05, .allow_missing = true};
  EXPECT_EQ(pair_of(timed(100), fallen, lenient).changes.regressions(), 0);
  fallen.asked_timing = "steady";
  EXPECT_EQ(pair_of(timed(100), fallen, lenient).changes.regressions(), 1);
  EXPECT_EQ(pair_of(fallen, fallen).changes.gate, Gate::passed);
}

TEST(TheGate, ExcusesAFailureOnlyIfTheBaselineAlwaysHadIt) {
  const auto failing = [](Status status) {
    Result row = failed_row("cuda", status, "bad");
    row.timing = "steady";
    return row;
  };
  const Result late = failing(Status::timeout);
  EXPECT_EQ(pair_of(late, failing(Status::crashed)).changes.regressions(), 0);
  EXPECT_EQ(pair_of(late, failing(Status::wrong)).changes.regressions(), 1);
  for (const Status status : {Status::wrong, Status::timeout, Status::unsupported})
    EXPECT_EQ(
        Compared(one_run({timed(100), late}), one_run({failing(status)})).changes.regressions(), 1);
  const Compared partly(one_run({timed(100)}),
                        one_run({timed(100), failing(Status::out_of_memory)}));
  EXPECT_THAT(notes_on(partly.first()), ElementsAre("1 of 2 repeats not measured in B"));
}

TEST(TheGate, DoesNotPoolARunWithItself) {
  Result slow = timed(200);
  slow.run = "r2";
  report::Side all{"all",
                   {.runs = {example_run(), example_run("r2")}, .results = {timed(100), slow}}};
  report::Side after{"after", {.runs = {example_run("r2")}, .results = {slow}}};
  report::part_shared_runs(all, after);
  const report::Changes changes = report::compare(all, after, kGate);
  EXPECT_EQ(changes.gate, Gate::failed);
  EXPECT_THAT(warnings_of(changes), ElementsAre("left out of all: 1 run that after has too"));
}

}  // namespace
}  // namespace warpgauge::testing
