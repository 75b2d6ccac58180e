// What a comparison shows before its rows, and what it does with two cards or some benchmarks.

#include "report/views/compare/outline.hpp"

#include "report/reading.hpp"
#include "verdict/compare/compared.hpp"
#include "verdict/compare/means.hpp"

namespace warpgauge::testing {
namespace {

using report::Gate;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

Result named(Result row, const std::string& benchmark) {
  row.benchmark = benchmark;
  return row;
}

Result dram_read(double bandwidth_gbs, const std::string& run = "r1") {
  Result row = probe_row("memory/dram", {{"mix", "read"}}, metric::kBandwidth, bandwidth_gbs, 90);
  row.run = run;
  row.timing = "steady";
  row.metrics[metric::kReadBytes] = 4e9;
  return row;
}

TEST(Outline, EachBenchmarkCountsOnceInItsGroupsMeanAndPeersStandApart) {
  const auto side = [](double norm_us, double add_us) {
    return one_run({timed(norm_us, 1), timed(norm_us, 2), timed(norm_us, 3),
                    named(timed(add_us), "op/add"), kernel_row("torch", 100)});
  };
  const Compared both(side(800, 100), side(100, 200));
  const auto means = report::means_by_group(both.changes);
  ASSERT_EQ(means.size(), 2);
  EXPECT_NEAR(means[0].speedup, 2, 1e-9);
  EXPECT_THAT(squeezed(both.screen()),
              HasSubstr("op 2.00× 4 1 3 0 0\nop, peers 1.00× 1 0 0 1 0\n"));
}

TEST(Outline, HeadlinesAreOfEachCardAndOfTheNewestBuild) {
  ResultSet after = one_run({dram_read(9000), dram_read(4500, "r2"), dram_read(1500, "r3")});
  after.runs.insert(after.runs.end(), {example_run("r2"), example_run("r3")});
  after.runs[0].commit = "older";
  after.runs[2].device.uuid = "GPU-1111";
  EXPECT_THAT(squeezed(Compared(one_run({dram_read(3000)}), after).screen()),
              AllOf(HasSubstr("GPU 0 of run r2\nDRAM read 3,000 GB/s 4,500 GB/s 1.50×\n"),
                    HasSubstr("GPU 0 of run r3\nDRAM read 3,000 GB/s 1,500 GB/s 0.50×\n"),
                    Not(HasSubstr("9,000"))));
}

TEST(Outline, CurvesOfBothSidesShareAChart) {
  const Compared both(one_run({timed(400, 1), timed(200, 2), timed(1, 3)}),
                      one_run({timed(200, 1), timed(100, 2)}));
  const report::Chart chart =
      std::get<report::Plots>(report::curve_sections(both.changes).at(0).blocks.at(0)).charts.at(0);
  EXPECT_EQ(chart.series_title, "dashed: A (before); solid: B (after)");
  ASSERT_EQ(chart.series.at(0).points.size(), 2);
  EXPECT_NE(chart.series[0].pen.dashes, 0);
  EXPECT_DOUBLE_EQ(chart.series[0].points[1].y, 1000);
  EXPECT_DOUBLE_EQ(chart.series.at(1).points.at(1).y, 2000);
}

ResultSet latencies_by_sm(const std::vector<double>& cycles, const std::string& uuid) {
  ResultSet results = one_run({});
  results.runs[0].device.uuid = uuid;
  for (const double each : cycles) {
    const auto sm = static_cast<int64_t>(results.results.size());
    Result row = probe_row("memory/l2_partitions", {{"sm", sm}}, metric::kCycles, each, 0);
    row.kind = BenchmarkKind::probe;
    row.axis = "sm";
    row.better = "lower";
    results.results.push_back(row);
  }
  return results;
}

TEST(Outline, TheSmsOfTwoCardsArePairedByRank) {
  const ResultSet before = latencies_by_sm({200, 300, 250}, "GPU-0");
  const auto regressions = [&](const std::vector<double>& cycles, const std::string& uuid) {
    return Compared(before, latencies_by_sm(cycles, uuid)).changes.regressions();
  };
  EXPECT_EQ(regressions({300, 250, 200}, "GPU-1"), 0);
  EXPECT_EQ(regressions({300, 250, 200}, "GPU-0"), 1);
  EXPECT_EQ(regressions({400, 250, 200}, "GPU-1"), 1);
  EXPECT_EQ(regressions({330, 275, 220}, "GPU-1"), 3);
}

TEST(Outline, SelectingBenchmarksChangesNoRowsVerdict) {
  const auto side = [](double time_us) {
    ResultSet results = one_run({});
    for (const char* name : {"op/a", "op/b", "op/c", "op/d"})
      results.results.push_back(named(kernel_row("triton", time_us), name));
    return results;
  };
  // Alone, so small a loss could be put down to autotuning.
  const Compared one(side(100), side(108), {.limit = 0.05, .benchmarks = {"op/b"}});
  ASSERT_EQ(one.changes.rows.size(), 1);
  EXPECT_EQ(one.changes.gate, Gate::failed);
  EXPECT_THAT(squeezed(one.screen()), HasSubstr("only op/b\n"));
}

}  // namespace
}  // namespace warpgauge::testing
