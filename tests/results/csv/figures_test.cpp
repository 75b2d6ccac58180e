// A figure that is read from CSV is right, or the file is refused.

#include "core/format.hpp"
#include "results/csv/fixtures.hpp"
#include "results/references.hpp"

namespace warpgauge::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// Made up, and each follows from the others as in a run.
ResultSet coherent() {
  Result kernel = kernel_row("cuda", 125.125);
  kernel.params.set("batch", int64_t{2});
  kernel.metrics.insert({{metric::kReadBytes, 1.5e8},
                         {metric::kWrittenBytes, 5e7},
                         {metric::kOfPeakBandwidth, 47.713},
                         {metric::kOfPeakCompute, 1.193},
                         {metric::kClock, 1965},
                         {metric::kClockLow, 1950},
                         {metric::kClockHigh, 1980},
                         {metric::kEnergy, 0.05},
                         {metric::kOpsPerJoule, 2e9},
                         {metric::kTokens, 15'984}});
  kernel.metrics[metric::kOfPeak] = 47.713;
  Result ceiling = probe_row("memory/dram", {}, metric::kBandwidth, 3000, 89);
  ceiling.metrics.insert(
      {{metric::kTime, 700.25}, {metric::kTimeLow, 695.5}, {metric::kTimeHigh, 705.5}});
  Result chase = probe_row("memory/latency", {}, metric::kCycles, 283.125, 1);
  chase.metrics.insert({{metric::kLatency, 142.992}, {metric::kClock, 1980}});
  return one_run({kernel, ceiling, chase});
}

Table new_table() { return parse_csv(csv_of(coherent())); }
Table old_table() { return of_first_release(new_table()); }

std::string with(Table table, size_t line, const std::string& column, const std::string& text) {
  cell(table, line, column) = text;
  return saved(table);
}

TEST(CsvFigures, ThatLostTheirDecimalMarkAreRefused) {
  const std::vector<std::vector<std::string>> columns_by_row{
      {"time_us", "time_low_us", "time_high_us", "bandwidth_gbs", "gflops", "percent_of_ceiling",
       "percent_of_peak", "percent_of_peak_bandwidth", "percent_of_peak_compute", "read_bytes",
       "clock_mhz", "energy_j", "metric_operations_per_j", "metric_tokens_per_s"},
      {"bandwidth_gbs", "time_us", "time_low_us", "time_high_us"},
      {"metric_latency_cycles", "metric_latency_ns", "clock_mhz"}};
  for (Table table : {new_table(), old_table()}) {
    EXPECT_EQ(json_of(read(saved(table))), json_of(coherent()));
    for (size_t line = 2; line <= 4; ++line) {
      for (const std::string& column : columns_by_row[line - 2]) {
        const std::string bad = fmt::format("{:.0f}", 1000 * std::stod(cell(table, line, column)));
        EXPECT_THAT(refusal(with(table, line, column, bad)),
                    AllOf(HasSubstr(fmt::format("a.csv:{}: ", line)), HasSubstr("contradicts")))
            << column;
      }
    }
  }
}

TEST(CsvFigures, AnErrorGivesTheCellAndItsRightValue) {
  EXPECT_THAT(refusal(with(old_table(), 2, "time_us", "125125")),
              HasSubstr(":2: column 'time_us': '125125' contradicts the row's samples, by which it "
                        "is 125.125"));
  EXPECT_THAT(refusal(with(new_table(), 2, "time_us", "120.5")),
              HasSubstr("'120.5' contradicts exact_metrics, by which it is 125.125"));
  EXPECT_THAT(refusal(with(new_table(), 2, "compile_ms", "3")), HasSubstr("no such figure"));
  EXPECT_THAT(refusal(with(new_table(), 2, "samples", "[375,376,377]")),
              HasSubstr("contradicts the row's samples, by which it is 376"));
  EXPECT_THAT(refusal(with(new_table(), 2, "exact_metrics", "[1]")),
              HasSubstr(":2: column 'exact_metrics'"));
}

TEST(CsvFigures, ThatWereRoundedOrBlankedComeBackFromTheExactCopy) {
  for (const char* time : {"125.13", "125.12", "125.1", "125", "125.1250", ""})
    EXPECT_EQ(json_of(read(with(new_table(), 2, "time_us", time))), json_of(coherent())) << time;
  EXPECT_EQ(json_of(read(with(new_table(), 2, "energy_j", "0"))), json_of(coherent()));
}

TEST(CsvFigures, WithoutThatCopyMustKeepTheDigitsThatAReportShows) {
  EXPECT_THAT(refusal(with(old_table(), 2, "time_us", "125")), HasSubstr("contradicts"));
  EXPECT_THAT(refusal(with(old_table(), 2, "time_us", "")), HasSubstr("'' contradicts"));
  EXPECT_THAT(refusal(with(old_table(), 2, "compile_ms", "0.10")), HasSubstr("has been rounded"));
  EXPECT_THAT(read(with(old_table(), 2, "gflops", "799.20")).warnings,
              ElementsAre(HasSubstr("fixed count of decimals")));
}

TEST(CsvFigures, ARateAtTheMedianTimeOfTwoSamplesIsNoContradiction) {
  Result row = probe_row("memory/dram", {}, metric::kBandwidth, 1500, 45);
  row.samples = {1000, 3000};
  const ResultSet results = one_run({row});
  EXPECT_EQ(json_of(read(csv_of(results))), json_of(results));
}

TEST(CsvFigures, OfRealRunsAgreeWithOneAnother) {
  for (const char* name : {"ref:h100", "ref:h200"}) {
    const ResultSet& recorded = reference_named(name);
    const std::string csv = csv_of(recorded);
    EXPECT_TRUE(csv_of(read(saved(without(parse_csv(csv), {"exact_metrics"})))) == csv) << name;
  }
}

}  // namespace
}  // namespace warpgauge::testing
