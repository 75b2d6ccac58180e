#include "verdict/run_spread.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "results/references.hpp"
#include "verdict/compare/compared.hpp"

namespace warpgauge::testing {
namespace {

using report::Gate;
using report::Outcome;
using ::testing::AllOf;
using ::testing::HasSubstr;

/// A row whose samples all agree, and which takes `time` times as long as at first.
using MakeRow = Result (*)(double time);

Result steady(const std::string& benchmark, const Params& params, const char* name, double value) {
  Result row = probe_row(benchmark, params, name, value, 50);
  row.better = row.primary == metric::kTime ? "lower" : "higher";
  row.samples.assign(5, value);
  return row;
}

Result copy(double time) {
  return steady("transfer/host_copy", {{"memory", "pinned"}}, metric::kBandwidth, 50 / time);
}
Result stream_launch(double time) {
  return steady("transfer/launch", {{"method", "stream_pdl"}}, metric::kTime, time);
}
Result graph_launch(double time) {
  return steady("transfer/launch", {{"method", "graph"}}, metric::kTime, time);
}
Result dram(double time) { return steady("memory/bandwidth", {}, metric::kBandwidth, 3e3 / time); }

/// With a repeat of the row for each time, and one kernel that never changes.
report::Side side_of(MakeRow make, const std::vector<double>& times) {
  report::Side side{.results = one_run({})};
  for (const double time : times) side.results.results.push_back(make(time));
  side.results.results.push_back(kernel_row("cuda", 100));
  return side;
}

std::pair<Outcome, Gate> judged(MakeRow make, const std::vector<double>& before,
                                const std::vector<double>& after) {
  const report::Side a = side_of(make, before);
  const report::Side b = side_of(make, after);
  const report::Changes changes = report::compare(a, b, {.limit = 0.05});
  return {changes.rows.front().outcome, changes.gate};
}

constexpr std::pair kUnjudged{Outcome::inconclusive, Gate::passed};
constexpr std::pair kRegressed{Outcome::slower, Gate::failed};

TEST(HostRows, OnePointOfACurveIsABurstAndTwoAreAFault) {
  const auto gate_for = [](const std::vector<double>& times) {
    const auto curve = [](const std::vector<double>& each) {
      report::Side side = side_of(copy, each);
      for (size_t i = 0; i < each.size(); ++i) {
        side.results.results[i].axis = metric::kSize;
        side.results.results[i].params.set(metric::kSize, int64_t{1024} << i);
      }
      return side;
    };
    const report::Side a = curve(std::vector<double>(times.size(), 1));
    const report::Side b = curve(times);
    return report::compare(a, b, {.limit = 0.05}).gate;
  };
  EXPECT_EQ(gate_for({1, 1.6, 1}), Gate::passed);
  EXPECT_EQ(gate_for({1, 3, 1}), Gate::failed);
  EXPECT_EQ(gate_for({1, 2, 2}), Gate::failed);
  EXPECT_EQ(gate_for({2}), Gate::failed);
}

TEST(HostRows, WhatAnotherProcessMayChangeIsInconclusiveBothWays) {
  for (const MakeRow make : {copy, stream_launch}) {
    for (const double time : {0.7, 0.9, 1.06, 1.3, 1.49}) {
      EXPECT_EQ(judged(make, {1}, {time}), kUnjudged) << time;
    }
    EXPECT_EQ(judged(make, {1}, {1.01}).first, Outcome::same);
  }
}

TEST(HostRows, ALinkOfHalfTheWidthIsFound) {
  EXPECT_EQ(judged(copy, {1}, {2}), kRegressed);
  EXPECT_EQ(judged(copy, {2}, {1}).first, Outcome::faster);
  EXPECT_EQ(judged(stream_launch, {1}, {1.51}), kRegressed);
}

TEST(HostRows, TheGpusOwnFiguresGetNoAllowance) {
  EXPECT_EQ(judged(dram, {1}, {1.06}), kRegressed);
  EXPECT_EQ(judged(graph_launch, {1}, {1.06}), kRegressed);
}

TEST(HostRows, FiveRunsASideReplaceTheAllowanceWithTheirSpread) {
  const std::vector quiet{1.0, 1.01, 1.02, 1.01, 1.0};
  EXPECT_EQ(judged(copy, quiet, {1.1, 1.11, 1.12, 1.11, 1.1}), kRegressed);
  EXPECT_EQ(judged(copy, quiet, {1.1, 1.11, 1.12, 1.11}), kUnjudged);
  EXPECT_EQ(judged(copy, quiet, {1.05, 1.1, 1.11, 1.12, 1.25}), kUnjudged);
  EXPECT_EQ(judged(copy, quiet, {1.6, 2, 2, 2, 4}), kRegressed);
}

TEST(HostRows, AFailureIsStillARegression) {
  const report::Side a = side_of(copy, {1});
  report::Side b = a;
  b.results.results.front().status = Status::wrong;
  EXPECT_EQ(report::compare(a, b, {.limit = 0.05}).gate, Gate::failed);
}

TEST(HostRows, TheyAreShownWithTheirChangeAndTheRule) {
  const report::Side a = side_of(copy, {1});
  const report::Side b = side_of(copy, {1.25});
  const report::Changes changes = report::compare(a, b, {.limit = 0.05});
  const std::string note = "within the fixed allowance of 50% for its kind";
  for (const std::string& text :
       {render_changes_terminal(changes, false), render_changes(changes, ReportFormat::md)}) {
    EXPECT_THAT(text, AllOf(HasSubstr("Within the spread between runs"), HasSubstr("+25.0%"),
                            HasSubstr(note)));
  }
  EXPECT_THAT(render_changes(changes, ReportFormat::csv), HasSubstr(note));
  EXPECT_EQ(describe_gate(changes),
            "Passed: no regression of 5% in 2 rows. Slower by up to 25%, and excused only by a "
            "fixed allowance: 1 row.");
}

TEST(RunSpread, OfAnAutotunedPeerCoversAnotherKernelAndNoThreefoldTime) {
  const auto regresses = [](const char* impl, double before_us, double after_us) {
    return pair_of(kernel_row(impl, before_us), kernel_row(impl, after_us)).first().regression;
  };
  EXPECT_FALSE(regresses("torch_compile", 40, 80));
  EXPECT_TRUE(regresses("torch_compile", 40, 120));
  EXPECT_FALSE(regresses("triton", 1.1, 1.7));
  EXPECT_TRUE(regresses("triton", 1.1, 3.3));
  EXPECT_TRUE(regresses("triton", 100, 120));
  EXPECT_TRUE(regresses("torch", 100, 106));
}

/// Of 60 rows of `impl` that take 40 us, the first `moved` take `after_us` in each of B's runs.
Gate gate_when(const char* impl, int moved, double after_us, int repeats = 1) {
  ResultSet a = one_run({});
  ResultSet b = one_run({});
  for (int i = 0; i < 60 * repeats; ++i) {
    const int tokens = 1 + (i % 60);
    a.results.push_back(kernel_row(impl, 40, tokens));
    b.results.push_back(kernel_row(impl, tokens <= moved ? after_us : 40, tokens));
  }
  return Compared(a, b).changes.gate;
}

TEST(RunSpread, OfAnAutotunedPeerCoversOnlyAFewOfItsRows) {
  EXPECT_EQ(gate_when("torch_compile", 3, 80), Gate::passed);
  EXPECT_EQ(gate_when("torch_compile", 4, 80), Gate::failed);
  EXPECT_EQ(gate_when("torch_compile", 60, 48), Gate::failed);
  for (const char* impl : {"torch_compile", "triton"}) {
    EXPECT_EQ(gate_when(impl, 20, 43.5), Gate::passed) << impl;
    EXPECT_EQ(gate_when(impl, 21, 43.5), Gate::failed) << impl;
    EXPECT_EQ(gate_when(impl, 1, 43.5, 5), Gate::failed) << impl;
  }
}

TEST(RunSpread, AtThePowerLimitIsWiderButNotWhenTooHot) {
  const auto regresses = [](const char* reason, double time_us) {
    Result row = timed(time_us);
    row.throttle_reasons = {reason};
    return pair_of(timed(100), row).first().regression;
  };
  EXPECT_FALSE(regresses("power_cap", 108));
  EXPECT_TRUE(regresses("power_cap", 120));
  EXPECT_TRUE(regresses("thermal", 108));
}

TEST(RunSpread, IsWiderOnASlopeBetweenTwoLevelsThanOnALevel) {
  const auto curve = [](const std::vector<double>& latencies) {
    ResultSet results = one_run({});
    for (const double cycles : latencies) {
      const int64_t size_bytes = kMiB << results.results.size();
      Result& row = results.results.emplace_back(
          steady("memory/latency", {{metric::kSize, size_bytes}}, metric::kCycles, cycles));
      row.better = "lower";
      row.axis = metric::kSize;
    }
    return results;
  };
  const ResultSet a = curve({280, 280, 400, 520, 520});
  EXPECT_EQ(Compared(a, curve({280, 280, 465, 520, 520})).changes.gate, Gate::passed);
  EXPECT_EQ(Compared(a, curve({280, 280, 520, 520, 520})).changes.gate, Gate::failed);
  EXPECT_EQ(Compared(a, curve({300, 280, 400, 520, 520})).changes.gate, Gate::failed);
}

/// The first two runs of the H100 share the operators' reference shapes. Those of the H200 share
/// attention and the layers' GEMMs, with their libraries.
TEST(RunSpread, LetsTwoRealRunsOfOneBuildPassBothWays) {
  for (const auto& recording : {std::pair{"ref:h100", 250}, {"ref:h200", 25}}) {
    const std::string name = recording.first;
    const auto run = [&](const char* number) {
      ResultSet one = reference_named(name);
      std::erase_if(one.runs, [&](const RunInfo& each) { return each.id != name + number; });
      std::erase_if(one.results, [&](const Result& row) { return row.run != name + number; });
      return one;
    };
    for (const auto& [a, b] : {std::pair{"/1", "/2"}, {"/2", "/1"}}) {
      const Compared both(run(a), run(b), {.limit = 0.05, .allow_missing = true});
      EXPECT_GT(both.changes.count(Outcome::same), recording.second);
      EXPECT_EQ(both.changes.gate, Gate::passed) << both.screen();
    }
  }
}

}  // namespace
}  // namespace warpgauge::testing
