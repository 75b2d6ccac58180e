// Speed against size.

#include "report/sections/size_plots.hpp"

#include <cmath>

#include "report/reading.hpp"
#include "results/fixtures.hpp"

namespace warpgauge::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

std::vector<report::Chart> plots_of(const std::vector<Result>& results) {
  report::Rows rows;
  for (const Result& row : results) rows.push_back(&row);
  return report::size_plots(rows).charts;
}

/// "cuda: 2=1000 16=2000".
std::vector<std::string> lines_of(const report::Chart& chart) {
  std::vector<std::string> lines;
  for (const report::Series& series : chart.series) {
    lines.push_back(series.name + ":");
    for (const report::Point& point : series.points)
      lines.back() +=
          " " + std::to_string(std::lround(point.x)) + "=" + std::to_string(std::lround(point.y));
  }
  return lines;
}

Result with(Result row, const Params& params, const Metrics& metrics = {}) {
  row.params.update(params);
  for (const auto& [name, value] : metrics) row.metrics[name] = value;
  return row;
}

TEST(SizePlots, HaveALineForEachImplementationAndTheCeiling) {
  Result unverified = kernel_row("mine", 50, 2);
  unverified.status = Status::unverified;
  const auto plots = plots_of({kernel_row("torch", 400, 16), kernel_row("cuda", 100, 16),
                               kernel_row("cuda", 200, 2), unverified,
                               failed_row("torch", Status::wrong, "no", 2)});
  ASSERT_EQ(plots.size(), 1);
  EXPECT_EQ(plots[0].subject, "op/rms_norm fp16");
  EXPECT_EQ(plots[0].x.title, "N in the shape Nx4096");
  EXPECT_THAT(lines_of(plots[0]), ElementsAre("cuda: 2=1000 16=2000", "mine (unverified): 2=4000",
                                              "torch: 16=500", "ceiling: 2=2500 16=2500"));
}

TEST(SizePlots, NoLineJoinsTypesFormatsOrTimingModes) {
  const Result row = kernel_row("cuda", 100);
  Result cold = kernel_row("cuda", 100, 2);
  cold.timing = "cold";
  EXPECT_THAT(plots_of({row, cold, with(kernel_row("cuda", 100, 4), {{"dtype", "fp32"}})}),
              IsEmpty());
  EXPECT_THAT(plots_of({with(row, {{"format", "a"}}), with(row, {{"format", "b"}})}), IsEmpty());
  std::vector<Result> rows;
  for (const char* format : {"a", "b"}) {
    rows.push_back(with(row, {{"layer", "up"}, {"format", format}}));
    rows.push_back(with(kernel_row("cuda", 50, 2), {{"layer", "down"}, {"format", format}}));
  }
  const auto plots = plots_of(rows);
  ASSERT_EQ(plots.size(), 2);
  EXPECT_EQ(plots[1].subject, "op/rms_norm fp16 format=b");
  EXPECT_EQ(lines_of(plots[1]).front(), "cuda: 2=4000 16=2000");
}

TEST(SizePlots, TheSizeIsASweptNumberOrElseTheBytes) {
  const Result row = kernel_row("cuda", 100);
  const auto by_k = plots_of({with(row, {{"k", int64_t{1}}}), with(row, {{"k", int64_t{50}}})});
  EXPECT_EQ(lines_of(by_k.at(0)).front(), "cuda: 1=2000 50=2000");
  const auto by_bytes = plots_of({with(row, {}, {{metric::kReadBytes, 64}}),
                                  with(row, {{"shape", Shape{3, 5}}}, {{metric::kReadBytes, 8}})});
  EXPECT_EQ(lines_of(by_bytes.at(0)).front(), "cuda: 8=2000 64=2000");
}

TEST(SizePlots, ShapesOfTheSameWorkGiveNoPlot) {
  const Result row = kernel_row("cuda", 100);
  EXPECT_THAT(plots_of({with(row, {}, {{metric::kReadBytes, 1000}}),
                        with(row, {{"shape", Shape{64, 1024}}}, {{metric::kReadBytes, 1001}})}),
              IsEmpty());
}

TEST(SizePlots, EachMatrixHasItsOwnWhereTheBoundChangesWithTheRows) {
  const auto titles = [](double of_compute) {
    std::vector<Result> rows;
    for (const int64_t width : {512, 2048}) {
      for (const int64_t tokens : {1, 256}) {
        rows.push_back(with(kernel_row("cuda", 100), {{"shape", Shape{tokens, width, 64}}},
                            {{metric::kReadBytes, static_cast<double>(tokens + width)},
                             {metric::kOfPeak, tokens == 1 ? 90 : 70},
                             {metric::kOfPeakBandwidth, 50},
                             {metric::kOfPeakCompute, tokens == 1 ? 1 : of_compute}}));
      }
    }
    std::vector<std::string> found;
    for (const report::Chart& chart : plots_of(rows))
      found.push_back(chart.y.title + ", " + chart.x.title);
    return found;
  };
  EXPECT_THAT(titles(70),
              ElementsAre("TFLOP/s, N in the shape Nx512x64", "TFLOP/s, N in the shape Nx2048x64"));
  EXPECT_THAT(titles(30), ElementsAre("bandwidth (GB/s), bytes read and written"));
}

TEST(SizePlots, AKernelThatArithmeticBoundsIsInOperations) {
  const Metrics bound{{metric::kOfPeakCompute, 60}, {metric::kOfPeakBandwidth, 10}};
  const auto plots = plots_of(
      {with(kernel_row("cuda", 100), {}, bound), with(kernel_row("cuda", 200, 2), {}, bound)});
  EXPECT_EQ(plots.at(0).y.title, "TFLOP/s");
  EXPECT_THAT(lines_of(plots[0]), ElementsAre("cuda: 2=500 16=1000", "ceiling: 2=1250 16=1250"));
}

}  // namespace
}  // namespace warpgauge::testing
