// The tables of GEMM, and the ceilings of the tensor cores. Every figure here is made up.

#include "report/reading.hpp"
#include "report/views/compose.hpp"
#include "results/fixtures.hpp"

namespace warpgauge::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::Not;

Result gemm_row(const std::string& impl, double time_us, const Params& changes = {}) {
  Result row = kernel_row(impl, time_us);
  row.benchmark = "gemm/gemm";
  row.params = {{"dtype", "fp16"},      {"shape", Shape{64, 32, 16}},
                {"accumulate", "fp32"}, {"cores", "tensor"},
                {"layout", "nt"},       {"alpha", 1.0},
                {"beta", 0.0},          {"batch", int64_t{1}}};
  row.params.update(changes);
  row.metrics[metric::kFlops] = 5e7 / time_us;
  row.metrics[metric::kClock] = 1500;
  return row;
}

Result in_integers(Result row) {
  row.params.update({{"dtype", "int8"}, {"accumulate", "int32"}});
  row.metrics[metric::kOps] = row.metrics.extract(metric::kFlops).mapped();
  return row;
}

Result tensor_row(const std::string& type, double rate) {
  const char* primary = type.starts_with("int") ? metric::kOps : metric::kFlops;
  Result row = probe_row("tensor/ceiling", {{"type", type}}, primary, rate, 0);
  row.metrics.erase(metric::kOfPeak);
  row.whole = {row.params, 1};
  return row;
}

Result fma_row(const char* dtype, const char* primary, double rate) {
  Result row = probe_row("instruction/fma", {{"dtype", dtype}}, primary, rate, 50);
  row.timing = "steady";
  return row;
}

report::Roofline roofline_in(const ResultSet& results) {
  const report::Document page = report::compose_page(results);
  const auto section = std::ranges::find(page.sections, "Roofline", &report::Section::title);
  return std::get<report::Roofline>(section->blocks.at(0));
}

TEST(GemmTable, HoldsEveryOtherImplementationAgainstCublas) {
  const ResultSet results = one_run({gemm_row("cuda", 80), gemm_row("cublas", 100),
                                     gemm_row("cutlass", 50), gemm_row("torch", 125)});
  EXPECT_THAT(words_of(results),
              AllOf(HasSubstr("time TFLOP/s % ceiling % peak clock vs cuBLASLt verdict\n"
                              "fp16 64x32x16 fp32 accumulation on tensor cores, layout nt\n"
                              "cuda 80.00 µs ±0.3% 625 100.0% 75.0% 1,500 MHz 1.25× faster\n"
                              "cublas 100.0 µs ±0.3% 500 80.0% 60.0% 1,500 MHz\n"),
                    HasSubstr("MHz 2.00× faster\n"), HasSubstr("MHz 0.80× slower\n"),
                    HasSubstr("cuda against cuBLASLt 1.25× 1.25×"), Not(HasSubstr("std dev"))));
  for (const ReportFormat format : {ReportFormat::html, ReportFormat::md})
    EXPECT_THAT(render_report(results, format), AllOf(HasSubstr("0.80×"), HasSubstr("std dev")));
}

TEST(CaseTable, HoldsAttentionAgainstTheBestPeerAndTheBestOnPages) {
  ResultSet results = one_run({gemm_row("cuda", 80), gemm_row("cudnn", 100),
                               gemm_row("flashinfer", 120), gemm_row("flash3", 200)});
  for (Result& row : results.results) row.benchmark = "attention/decode";
  results.results[1].flags = {RowFlag::unpaged};
  EXPECT_THAT(words_of(results),
              AllOf(HasSubstr("vs best peer verdict vs the best on pages caveat\n"),
                    HasSubstr("MHz 1.25× faster 1.50×\n"), HasSubstr("MHz without pages\n"),
                    HasSubstr("MHz 0.50× slower\n")));
}

TEST(Summary, HoldsTheOperatorsAloneAgainstTheBestOfAllPeers) {
  const ResultSet results =
      one_run({kernel_row("cuda", 100), kernel_row("torch", 900), kernel_row("flashinfer", 50),
               kernel_row("cuda", 100, 32), kernel_row("liger", 800, 32), gemm_row("cuda", 100),
               gemm_row("cublas", 25)});
  EXPECT_THAT(words_of(results),
              AllOf(HasSubstr("cuda against the best peer, on the operators 0.50× 8.00× 2 "),
                    HasSubstr("cuda against the best peer 0.25× 8.00× 3 ")));
  EXPECT_THAT(render_report(results, ReportFormat::html),
              HasSubstr("8.00×</b> <small>geometric mean at their largest sizes; the lowest of 2 "
                        "cases is 0.50×"));
  EXPECT_THAT(
      render_report(results, ReportFormat::json),
      AllOf(HasSubstr(R"("cases":2,"geomean_ratio":)"), HasSubstr(R"("lowest_ratio":0.5})")));
}

TEST(GemmTable, HasNoRatioWithoutCublas) {
  EXPECT_THAT(words_of(one_run({gemm_row("cuda", 80), gemm_row("cutlass", 50)})),
              Not(HasSubstr("cuBLASLt")));
}

TEST(GemmTable, SaysWhatSetsACaseApart) {
  const Params changes{
      {"cores", "cuda"}, {"alpha", -2.0}, {"beta", 1.0}, {"batch", int64_t{8}}, {"later", "on"}};
  Result bare = gemm_row("cuda", 80);
  bare.params = {{"shape", "odd"}};
  EXPECT_THAT(words_of(one_run({gemm_row("cublas", 80, changes), bare})),
              AllOf(HasSubstr("fp32 accumulation on CUDA cores, layout nt, alpha -2, beta 1, "
                              "batch 8, later on\n"),
                    HasSubstr("\nodd\ncuda 80.00 µs")));
}

TEST(GemmTable, CountsIntegersInTheirOwnUnit) {
  Result gemv = in_integers(gemm_row("cuda", 100));
  gemv.benchmark = "gemm/gemv";
  EXPECT_THAT(words_of(one_run({in_integers(gemm_row("cublas", 100)), gemv})),
              AllOf(HasSubstr("time TOP/s % ceiling"), HasSubstr("±0.3% 500 80.0%"),
                    HasSubstr("time GB/s GOP/s % ceiling"), HasSubstr("2,000 500,000 80.0%")));
}

TEST(GemmTable, SpellsOutWhatWasGivenUpForSpeed) {
  ResultSet results = one_run({gemm_row("cublas", 100), gemm_row("cutlass", 100)});
  results.results[0].notes = {"fast and lossy: the factors are rounded to fp16"};
  results.results[1].notes = {"int4 is emulated here"};
  results.results[0].flags = {RowFlag::lossy};
  results.results[1].flags = {RowFlag::emulated};
  EXPECT_THAT(words_of(results),
              AllOf(HasSubstr("MHz fast and lossy a\n"), HasSubstr("same emulated b\n"),
                    HasSubstr("a: fast and lossy: the factors are rounded to fp16")));
}

TEST(GemmTable, GivesEachUnsupportedRowItsRule) {
  ResultSet results = one_run({});
  for (int64_t m = 1; m <= 4; ++m) {
    Result& row = results.results.emplace_back(failed_row("cuda", Status::unsupported, "K is odd"));
    row.benchmark = "gemm/gemm";
    row.params = gemm_row("cuda", 1, {{"shape", Shape{m, 3, 3}}}).params;
  }
  EXPECT_EQ(occurrences(words_of(results), "layout nt\ncuda unsupported: K is odd\n"), 4);
}

TEST(GemmStatistics, GiveTheSpreadOfTimesAndClocks) {
  Result row = gemm_row("cublas", 100);
  row.samples = {102, 98, 100};
  row.throttled_samples = {0};
  row.throttle_reasons = {"power_cap"};
  row.metrics.insert({{metric::kTimedCalls, 24},
                      {metric::kClockLow, 1400},
                      {metric::kClockHigh, 1600},
                      {metric::kCandidates, 8}});
  Result unsampled = gemm_row("cuda", 100);
  unsampled.samples.clear();
  EXPECT_THAT(words_of(one_run({row, unsampled}), true),
              HasSubstr("samples calls min median max std dev 95% interval clock (MHz) tried "
                        "throttled\nfp16 64x32x16 fp32 accumulation on tensor cores, layout nt\n"
                        "cublas 3 24 98.00 µs 100.0 µs 102.0 µs 2.000 µs 98.00–102.0 µs "
                        "1,500 (1,400–1,600) 8 1 (power_cap)\n"));
}

TEST(Corner, IsShownOnceForThoseThatReadAlike) {
  ResultSet results = one_run({gemm_row("cuda", 80), gemm_row("cublas", 80),
                               gemm_row("cutlass", 80), gemm_row("torch", 80)});
  results.results[0].corner = {{1.23401, -0.5}, {1'234'567, 0}};
  results.results[1].corner = {{1.23402, -0.5}, {1'234'567, 0}};
  results.results[2].corner = {{1.23402, -0.5}, {1'234'568, 0}};
  const std::string words = words_of(results);
  EXPECT_THAT(words, AllOf(HasSubstr("row 0 1\nfp16 64x32x16 by cuda, cublas fp32"),
                           HasSubstr("0 1.234 -0.5\n1 1234567 0\nfp16 64x32x16 by cutlass fp32"),
                           Not(HasSubstr("by torch"))));
  EXPECT_EQ(occurrences(words, "1.234 "), 2);
  EXPECT_THAT(words_of(one_run({gemm_row("cuda", 80)})), Not(HasSubstr("corner")));
}

TEST(TensorCeilings, StandBesideTheDatasheetAndInTheSummary) {
  ResultSet results =
      one_run({tensor_row("fp16", 494'750), tensor_row("int8", 1'979'000), tensor_row("int4", 1e5),
               fma_row("fp16", metric::kFlops, 67e3), fma_row("int8", metric::kOps, 1e5)});
  // No recording then stands beside them.
  results.runs[0].id = "ref:made-up";
  for (Result& row : results.results) row.run = results.runs[0].id;
  EXPECT_THAT(words_of(results),
              AllOf(HasSubstr("type=fp16 494,750 GFLOP/s ±1.0% 989,500 GFLOP/s 50.0%\n"),
                    HasSubstr("type=int8 1,979,000 GOP/s ±1.0% 1,979,000 GOP/s 100.0%"),
                    HasSubstr("type=int4 100,000 GOP/s ±1.0%\n"),
                    HasSubstr("fp16 67,000 GFLOP/s ±1.0% 134,000 GFLOP/s 50.0%")));
  EXPECT_THAT(render_report(results, ReportFormat::md),
              AllOf(HasSubstr("- **Tensor fp16**: 495 TFLOP/s (50.0% of peak, on zeros)\n"),
                    HasSubstr("- **Tensor int8**: 1,979 TOP/s (100.0% of peak, on zeros)\n"),
                    HasSubstr("- **int8**: 100 TOP/s")));
}

TEST(TensorCeilings, AreRoofsOfTheirOwnUnlessTheyAreLevelWithOthers) {
  const ResultSet results =
      one_run({tensor_row("fp16", 9e5), tensor_row("bf16", 8.9e5), tensor_row("fp64", 6e4),
               tensor_row("int8", 1.8e6), fma_row("fp16", metric::kFlops, 1.2e5),
               fma_row("fp32", metric::kFlops, 6e4), in_integers(gemm_row("cublas", 50))});
  const report::Roofline roofline = roofline_in(results);
  const auto named = [](const char* name, const char* figure) {
    return AllOf(Field(&report::Roof::name, name), Field(&report::Roof::figure, figure));
  };
  EXPECT_THAT(roofline.roofs, ElementsAre(named("tensor int8", "1,800,000 GOP/s"),
                                          named("tensor bf16, fp16", "900,000 GFLOP/s"),
                                          named("fp16", "120,000 GFLOP/s"),
                                          named("fp32; tensor fp64", "60,000 GFLOP/s")));
  EXPECT_EQ(roofline.y.title, "GFLOP/s or GOP/s");
  const report::Point& point = roofline.series.at(0).points.at(0);
  EXPECT_DOUBLE_EQ(point.y, 1e6);
  EXPECT_THAT(point.text, HasSubstr("1,000,000 GOP/s at 250 OP/byte"));
}

}  // namespace
}  // namespace warpgauge::testing
