// The tables of kernels in tiers, and the resources of every kernel. Every figure here is made up.

#include "report/reading.hpp"
#include "report/views/compose.hpp"
#include "report/views/operators/views.hpp"
#include "report/write/writers.hpp"
#include "results/csv/reader.hpp"
#include "results/fixtures.hpp"

namespace warpgauge::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

Result with_occupancy(Result row) {
  row.metrics.insert({{metric::kRegisters, 40}, {metric::kOccupancy, 75}});
  return row;
}

Result with_counters_and_energy(Result row) {
  row.metrics.insert({{metric::kAchievedOccupancy, 61.5},
                      {metric::kDramRead, 1.25e8},
                      {metric::kDramWritten, 0},
                      {metric::kEnergy, 0.0312},
                      {metric::kOpsPerJoule, 3.2e9}});
  return with_occupancy(row);
}

Result product_row(const std::string& impl, double time_us, const std::string& format = "q4_0") {
  Result row = with_occupancy(kernel_row(impl, time_us));
  row.benchmark = "quant/mmvq";
  row.params = {{"shape", Shape{64, 256}}, {"format", format}, {"layer", "up"}};
  row.metrics[metric::kOps] = row.metrics.extract(metric::kFlops).mapped();
  return row;
}

Result token_row(const std::string& impl, double time_us) {
  Result row = product_row(impl, time_us);
  row.params.update({{"layer", "token"}, {"layers", Shape{2, 256, 32, 512}}});
  row.metrics[metric::kTokens] = 1e6 / time_us;
  return row;
}

Result svd_row(const std::string& impl, double time_us, int64_t rows = 16) {
  Result row = kernel_row(impl, time_us);
  row.benchmark = "ternary/svd";
  row.params = {{"shape", Shape{rows, 8}}, {"data", "dense"}};
  return row;
}

TEST(TierTable, HoldsEachTierAgainstTheNaiveOne) {
  EXPECT_THAT(
      words_of(one_run({token_row("naive", 800), token_row("warp", 200), token_row("ptx", 100)})),
      AllOf(HasSubstr("time tokens/s GB/s GOP/s % ceiling vs naive registers occupancy\n"
                      "64x256 format=q4_0 layer=token layers=2x256x32x512\n"
                      "naive 800.0 µs ±0.3% 1,250 250 125 10.0% 40 75.0%\n"
                      "warp 200.0 µs ±0.3% 5,000 1,000 500 40.0% 4.00× 40 75.0%\n"
                      "ptx 100.0 µs ±0.3% 10,000 2,000 1,000 80.0% 8.00× 40 75.0%\n"
                      "tokens/s: for a whole token, whose GB/s is the effective bandwidth\n"),
            HasSubstr("ptx against naive 8.00× 8.00× 1 1 0 0 0\n"),
            HasSubstr("warp against naive 4.00× 4.00× 1 1 0 0 0\n"),
            Not(HasSubstr("naive against"))));
}

TEST(TierTable, GivesNoSpeedUpOverANaiveTierThatFailed) {
  Result naive = product_row("naive", 800);
  naive.status = Status::wrong;
  EXPECT_THAT(words_of(one_run({naive, product_row("ptx", 100)})),
              AllOf(HasSubstr("naive wrong\n"), Not(HasSubstr("×")), Not(HasSubstr("tokens/s"))));
}

TEST(TierTable, LetsTheFastestTierOfEachCaseStandAgainstPeers) {
  const ResultSet results = one_run(
      {svd_row("naive", 800), svd_row("warp", 100), svd_row("ptx", 200), svd_row("cusolver", 400),
       svd_row("warp", 400, 32), svd_row("ptx", 200, 32), svd_row("cusolver", 200, 32)});
  EXPECT_THAT(words_of(results),
              AllOf(HasSubstr("warp 100.0 µs ±0.3% 2,000 1,000 80.0% 8.00× 4.00× cusolver faster"),
                    HasSubstr("the fastest tier against cuSOLVER 1.00× 4.00× 2 1 1 0 0\n"),
                    Not(HasSubstr("warp against the best peer"))));
  EXPECT_THAT(render_report(results, ReportFormat::md), Not(HasSubstr("furthest from ceiling")));

  ResultSet ranked = results;
  for (Result& row : ranked.results) row.benchmark = "ternary/dot";
  EXPECT_THAT(render_report(ranked, ReportFormat::md),
              HasSubstr("| ternary/dot | 40.0% | 1.00× | cusolver | 32x8 data=dense, ptx |"));
}

TEST(TierTable, KeepsEachTierApartOnACrowdedRoofline) {
  ResultSet results = one_run({});
  for (const char* impl : {"cuda", "torch", "torch_compile", "triton"})
    results.results.push_back(kernel_row(impl, 100));
  for (const char* impl : {"naive", "warp", "ptx", "cusolver"})
    results.results.push_back(svd_row(impl, 100));
  const report::Document page = report::compose_page(results);
  const auto section = std::ranges::find(page.sections, "Roofline", &report::Section::title);
  std::vector<std::string> series;
  for (const auto& [name, points, pen] : std::get<report::Roofline>(section->blocks.at(0)).series)
    series.push_back(name + " " + std::to_string(points.size()));
  EXPECT_THAT(series, ElementsAre("cuda 1", "naive 1", "warp 1", "ptx 1", "torch 1",
                                  "torch_compile 1", "triton 1", "cusolver 1"));
}

TEST(TierTable, IsNotAveragedOverFormatsOrWithWholeTokens) {
  const ResultSet results =
      one_run({product_row("ptx", 100), product_row("ptx", 200, "q8_0"), token_row("ptx", 800)});
  EXPECT_THAT(report::write_markdown(report::compose_view(results, report::View::summary)),
              AllOf(HasSubstr("q4_0 | ptx | 100.0 µs |"), HasSubstr("q8_0 | ptx | 200.0 µs |"),
                    HasSubstr("q4_0, a whole token | ptx | 800.0 µs | 1,250 |")));
}

TEST(Resources, OfAnOperatorAreFoldedUnlessThereAreCounters) {
  const ResultSet results =
      one_run({with_occupancy(kernel_row("cuda", 100)), kernel_row("torch", 200)});
  EXPECT_THAT(words_of(results), Not(HasSubstr("registers")));
  EXPECT_THAT(render_report(results, ReportFormat::md),
              AllOf(HasSubstr("<summary>Registers and occupancy</summary>"),
                    HasSubstr("| **fp16 16x4096** | cuda | 40 | 75.0% |\n\n</details>")));
}

TEST(Resources, EndEveryKindOfTable) {
  Result gemm = kernel_row("cuda", 100);
  gemm.benchmark = "gemm/gemm";
  for (const Result& row : {kernel_row("cuda", 100), gemm, product_row("ptx", 100)}) {
    EXPECT_THAT(
        words_of(one_run({with_counters_and_energy(row)})),
        AllOf(HasSubstr(" registers occupancy achieved DRAM read DRAM written energy GOP/J\n"),
              HasSubstr(" 40 75.0% 61.5% 125 MB 0 B 31.2 mJ 3.20\n")))
        << row.benchmark;
  }
}

TEST(Resources, ComeBackFromCsv) {
  const ResultSet results = one_run({with_counters_and_energy(token_row("ptx", 100))});
  const TempDir folder;
  ResultSet read;
  read_csv(folder.write("all.csv", render_report(results, ReportFormat::csv)), read);
  EXPECT_EQ(read.results.at(0).metrics, results.results[0].metrics);
  EXPECT_EQ(read.results.at(0).params, results.results[0].params);
}

}  // namespace
}  // namespace warpgauge::testing
