#include "report/host_rows.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "report/compare.hpp"
#include "report/fixtures.hpp"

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
  const std::string note = "depends on the host, so a change under 50% is inconclusive";
  for (const std::string& text :
       {render_changes_terminal(changes, false), render_changes(changes, ReportFormat::md)}) {
    EXPECT_THAT(text,
                AllOf(HasSubstr("Within the host's noise"), HasSubstr("+25.0%"), HasSubstr(note)));
  }
  EXPECT_THAT(render_changes(changes, ReportFormat::csv), HasSubstr(note));
  EXPECT_EQ(describe_gate(changes),
            "Passed: no regression of 5% in 1 row. Not judged: 1 row within the host's noise.");
}

}  // namespace
}  // namespace warpgauge::testing
