// The top of a page, and the roofline.

#include <cmath>
#include <stdexcept>

#include "core/peer_libraries.hpp"
#include "report/reading.hpp"
#include "report/views/compose.hpp"
#include "report/views/overview.hpp"
#include "results/fixtures.hpp"

namespace warpgauge::testing {
namespace {

using report::Roofline;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

std::string markdown_of(const ResultSet& results) {
  return render_report(results, ReportFormat::md);
}

/// What comes before the first run.
std::string top_of(const ResultSet& results) {
  const std::string markdown = markdown_of(results);
  return markdown.substr(0, markdown.find("\n## "));
}

Result dram_row(const char* mix, double bandwidth_gbs, double size_bytes = 4e9) {
  Result row = probe_row("memory/dram", {{"mix", mix}}, metric::kBandwidth, bandwidth_gbs, 90);
  row.timing = "steady";
  row.metrics[metric::kReadBytes] = size_bytes;
  return row;
}

Result fma_row(const char* dtype, double gflops) {
  Result row = probe_row("instruction/fma", {{"dtype", dtype}}, metric::kFlops, gflops, 95);
  row.timing = "steady";
  return row;
}

Result named(Result row, const std::string& benchmark) {
  row.benchmark = benchmark;
  return row;
}

Roofline roofline_in(const ResultSet& results) {
  for (const report::Section& section : report::compose_page(results).sections) {
    if (section.title == "Roofline") return std::get<Roofline>(section.blocks.at(0));
  }
  throw std::runtime_error("there is no roofline");
}

TEST(Roofline, NamesTheKernelsThatItCannotDraw) {
  Result copy = named(kernel_row("cuda", 100), "op/clone");
  copy.metrics.erase(metric::kFlops);
  const ResultSet results = one_run(
      {copy, kernel_row("cuda", 100), named(failed_row("cuda", Status::wrong, "no"), "op/add")});
  for (const ReportFormat format : {ReportFormat::html, ReportFormat::md}) {
    EXPECT_THAT(render_report(results, format), HasSubstr("count no operations: op/clone. "));
  }
  EXPECT_EQ(roofline_in(one_run({kernel_row("cuda", 100)})).absent, "");
}

TEST(FirstLook, ThePowerCapIsNormalUnderAKernelOrAProbeThatSeeksIt) {
  Result probe = probe_row("tensor/power", {}, metric::kFlops, 6e5, 60);
  Result kernel = kernel_row("cuda", 100);
  probe.throttle_reasons = kernel.throttle_reasons = {"power_cap"};
  const std::string count = "2 rows throttled (power_cap), which is normal under load\n";
  EXPECT_THAT(top_of(one_run({probe, kernel})), HasSubstr("Nothing is off: 2 ok; " + count));
  EXPECT_EQ(occurrences(markdown_of(one_run({probe, kernel})), count), 2);
  EXPECT_THAT(top_of(one_run({named(probe, "tensor/mma"), kernel})),
              HasSubstr("Read with care: 2 ok; 2 rows throttled (power_cap)\n"));
  kernel.throttle_reasons.emplace_back("thermal");
  EXPECT_THAT(top_of(one_run({probe, kernel})),
              HasSubstr("Read with care: 2 ok; 2 rows throttled (power_cap, thermal)\n"));
}

TEST(FirstLook, RunsOfOneCardHaveHeadingsOfTheirOwn) {
  ResultSet results = one_run({kernel_row("cuda", 100)});
  EXPECT_THAT(markdown_of(results), HasSubstr("## NVIDIA H100 80GB HBM3\n"));
  results.runs.push_back(example_run("r2"));
  EXPECT_THAT(markdown_of(results), AllOf(HasSubstr("## NVIDIA H100 80GB HBM3 (run r1)\n"),
                                          HasSubstr("## NVIDIA H100 80GB HBM3 (run r2)\n")));
}

TEST(Roofline, HasTheCeilingsThatKernelsAreScoredAgainst) {
  Result hot = dram_row("read", 8000);
  hot.timing = "hot";
  const Roofline roofline = roofline_in(
      one_run({dram_row("copy", 2000), dram_row("read", 3000), hot, dram_row("read", 9000, 1e6),
               fma_row("fp32", 6e4), fma_row("fp64", 3e4)}));
  ASSERT_EQ(roofline.roofs.size(), 3);
  EXPECT_EQ(roofline.roofs[0].figure, "3,000 GB/s");
  EXPECT_EQ(roofline.roofs[2].name, "fp64");
  EXPECT_EQ(roofline.roofs[2].figure, "30,000 GFLOP/s");
  for (const report::Point& end : {roofline.roofs[0].left, roofline.roofs[0].right})
    EXPECT_DOUBLE_EQ(end.y / end.x, 3000);
  EXPECT_DOUBLE_EQ(roofline.roofs[0].right.y, 6e4);
  EXPECT_DOUBLE_EQ(roofline.roofs[1].left.x, 20);
  EXPECT_DOUBLE_EQ(roofline.roofs[2].left.x, 10);
  EXPECT_GT(roofline.y.high, 6e4);
}

TEST(Roofline, HasAPointForEachTimedRowWithOperations) {
  Result copy = kernel_row("cuda", 100, 2);
  copy.metrics.erase(metric::kFlops);
  Result wrong = kernel_row("triton", 1);
  wrong.status = Status::wrong;
  const ResultSet results = one_run(
      {dram_row("read", 3000), kernel_row("torch", 400), kernel_row("cuda", 100), copy, wrong});
  const Roofline roofline = roofline_in(results);
  ASSERT_EQ(roofline.series.size(), 2);
  ASSERT_EQ(roofline.series[0].points.size(), 1);
  EXPECT_DOUBLE_EQ(roofline.series[0].points[0].x, 0.5);
  EXPECT_DOUBLE_EQ(roofline.series[0].points[0].y, 1000);
  EXPECT_LT(roofline.y.low, 250);
  EXPECT_THAT(markdown_of(results),
              AllOf(HasSubstr("- Ceiling: DRAM 3,000 GB/s\n"),
                    HasSubstr("| op/rms_norm | fp16 16x4096 | torch | 0.500 | 250 | 20.0% |\n")));
  EXPECT_THAT(words_of(results), Not(HasSubstr("Roofline")));
  EXPECT_THAT(markdown_of(one_run({dram_row("read", 3000), copy})), Not(HasSubstr("Roofline")));
}

TEST(Roofline, DrawsAnyFiguresAndAnyNumberOfImplementations) {
  ResultSet results = one_run({});
  for (int i = 0; i < 14; ++i) {
    results.results.push_back(kernel_row(std::to_string(i), std::pow(10.0, (42 * i) - 280)));
  }
  results.results[0].metrics.erase(metric::kBandwidth);
  EXPECT_EQ(roofline_in(results).series.back().name, "others");
  const std::string html = render_report(results, ReportFormat::html);
  EXPECT_EQ(occurrences(html, "<circle"), 14);
  EXPECT_THAT(html, AllOf(HasSubstr("<circle cx=\"744.0\""), Not(HasSubstr("nan\""))));
}

TEST(Roofline, NamesEveryPeer) {
  std::vector<std::string> peers{"cublas", "cutlass", "cusolver"};
  for (const PeerLibrary& library : peer_libraries()) peers.push_back(library.name);
  ResultSet results = one_run({});
  for (const std::string& peer : peers) results.results.push_back(kernel_row(peer, 100));
  std::vector<std::string> named;
  for (const report::Series& series : roofline_in(results).series) named.push_back(series.name);
  EXPECT_EQ(named, peers);
}

std::vector<std::string> names_in(const Roofline& roofline) {
  std::vector<std::string> names;
  for (const report::Series& series : roofline.series) {
    for (const report::Point& point : series.points) {
      if (!point.name.empty()) names.push_back(point.name);
    }
  }
  return names;
}

TEST(Roofline, NamesEachCaseOnceAndDrawsFewerOfMany) {
  ResultSet results =
      one_run({kernel_row("cuda", 100, 1), kernel_row("torch", 50, 1), kernel_row("cuda", 90, 2)});
  EXPECT_THAT(names_in(roofline_in(results)), ElementsAre("1x4096", "2x4096"));
  EXPECT_TRUE(roofline_in(results).series.at(1).pen.is_hollow);
  for (int tokens = 1; tokens <= 20; ++tokens) {
    Result row = named(kernel_row("cuda", 100 + tokens, tokens), "op/add");
    row.params.set("dtype", tokens % 2 == 1 ? "fp16" : "fp32");
    results.results.push_back(row);
  }
  const Roofline roofline = roofline_in(results);
  EXPECT_THAT(names_in(roofline), ElementsAre("rms_norm", "add fp16", "add fp32"));
  EXPECT_DOUBLE_EQ(roofline.series[0].points[0].y, 1e5 / 90);
  EXPECT_THAT(roofline.absent, HasSubstr("only the fastest is drawn"));
}

TEST(FirstLook, GivesTheBestOfOneCardsRunsAndKeepsCardsApart) {
  ResultSet results = one_run({dram_row("read", 3000), dram_row("read", 2900), fma_row("fp32", 6e4),
                               dram_row("read", 1000)});
  results.runs.insert(results.runs.end(), {example_run("r2"), example_run("r3")});
  results.runs[2].device.uuid = "GPU-1111";
  results.results[1].run = results.results[2].run = "r2";
  results.results[3].run = "r3";
  EXPECT_THAT(top_of(results), AllOf(HasSubstr("run r1; the best of 2 runs)\n\n"
                                               "Nothing is off: 3 ok\n\n"
                                               "- **DRAM read**: 3,000 GB/s (90.0% of peak)\n"
                                               "- **fp32**: 60.0 TFLOP/s (95.0% of peak"),
                                     HasSubstr("- **DRAM read**: 1,000 GB/s")));
}

TEST(FirstLook, SaysWhetherAnythingIsOff) {
  Result throttled = dram_row("read", 3000);
  throttled.throttled_samples = {0};
  EXPECT_THAT(top_of(one_run({throttled})),
              AllOf(HasSubstr("Read with care: 1 ok; 1 row throttled\n"),
                    HasSubstr("(90.0% of peak; throttled)")));
  EXPECT_THAT(top_of(one_run({throttled, failed_row("cuda", Status::wrong, "it differs")})),
              HasSubstr("Something failed: 1 ok, 1 wrong; 1 row throttled"));
  EXPECT_THAT(top_of(one_run({failed_row("cuda", Status::unsupported, "too wide")})),
              HasSubstr("Nothing was measured: 1 unsupported"));
}

TEST(FirstLook, NamesTheKernelsFurthestFromTheirCeilings) {
  Result tiny = kernel_row("cuda", 8000, 1);
  tiny.flags = {RowFlag::launch_bound};
  ResultSet results = one_run({tiny, kernel_row("cuda", 100), kernel_row("cuda", 400, 2),
                               kernel_row("naive", 4000, 2), kernel_row("torch", 800, 2)});
  for (int i = 1; i <= 5; ++i) {
    results.results.push_back(named(kernel_row("cuda", 80 * i), "op/" + std::to_string(i)));
  }
  EXPECT_THAT(top_of(results),
              AllOf(HasSubstr("--- |\n| op/5 | 20.0% |  |  | fp16 16x4096 |\n"
                              "| op/rms_norm | 20.0% | 2.00× | torch | fp16 2x4096 |\n| op/4 |"),
                    HasSubstr("op/2"), Not(HasSubstr("op/1"))));
  const report::Document page = report::compose_page(results);
  const report::Cell& link =
      std::get<report::Table>(page.preface.back()).groups[0].rows[0].cells[0];
  EXPECT_EQ(page.sections.at(link.section.value_or(0)).title, "op/5");
}

TEST(FirstLook, NamesACaseWithoutTheValuesThatChangeNothing) {
  Result row = named(kernel_row("cuda", 100), "attention/decode");
  row.params.update({{"window", int64_t{0}}, {"scale", 1 / std::sqrt(128.0)}, {"softcap", 50.0}});
  EXPECT_THAT(top_of(one_run({row})), HasSubstr("| fp16 16x4096 softcap=50 |"));
}

TEST(FirstLook, NamesEachRunsCardOnlyIfTheyDiffer) {
  ResultSet results = one_run({kernel_row("cuda", 100)});
  results.runs.push_back(example_run("r2"));
  EXPECT_THAT(top_of(results), HasSubstr("| run | rows | measured |"));
  results.runs[1].device.name = "Another";
  EXPECT_THAT(top_of(results), HasSubstr("| run | rows | card | measured |"));
}

TEST(FirstLook, DoesNotRankSortingOrSelection) {
  ResultSet results = one_run({kernel_row("cuda", 100)});
  for (const char* name : {"op/sort", "op/topk", "op/grouped_topk", "ternary/search"})
    results.results.push_back(named(kernel_row("cuda", 800), name));
  EXPECT_THAT(top_of(results),
              AllOf(HasSubstr("| op/rms_norm | 80.0% |"), Not(HasSubstr("10.0%"))));
}

/// A GEMM at 60% of a ceiling of 1,000 TFLOP/s, and a kernel that DRAM bounds.
ResultSet with_tensor_ceiling(const char* type, std::vector<Result> rows) {
  Result gemm = named(kernel_row("cuda", 100), "gemm/gemm");
  gemm.metrics[metric::kFlops] = 6e5;
  gemm.metrics[metric::kOfCeiling] = 60;
  rows.insert(rows.end(), {probe_row("tensor/ceiling", {{"type", type}}, metric::kFlops, 1e6, 99),
                           gemm, kernel_row("cuda", 100)});
  ResultSet results = one_run(rows);
  results.runs[0].device.name = "A card without a recording";
  return results;
}

Result power_row(const char* data, double gflops) {
  Result row = probe_row("tensor/power", {{"work", "wgmma.bf16"}, {"data", data}}, metric::kFlops,
                         gflops, 0);
  row.metrics.erase(metric::kOfPeak);
  row.kind = BenchmarkKind::probe;
  return row;
}

TEST(Sustained, StandsBesideTheCeilingAndTheKernelsThatItBounds) {
  const ResultSet results =
      with_tensor_ceiling("bf16", {power_row("zeros", 9.5e5), power_row("random", 7.5e5)});
  EXPECT_THAT(
      top_of(results),
      AllOf(HasSubstr("1,000 TFLOP/s (99.0% of peak, on zeros)\n- **Tensor bf16, sustained**: "
                      "750 TFLOP/s (on random data, in tensor/power)\n"),
            HasSubstr("| gemm/gemm | 60.0% | 80.0% |"), HasSubstr("| op/rms_norm | 80.0% |  |")));
  EXPECT_EQ(
      occurrences(markdown_of(results),
                  "sustains 750 TFLOP/s (tensor/power), and the fastest row here reaches 80.0%"),
      1);
  EXPECT_THAT(squeezed(render_overview(results, false)), HasSubstr("100.0 µs 60.0% 80.0%\n"));
}

TEST(Sustained, IsOnlyWhatAnIdleCardMeasuredInThatType) {
  Result busy = power_row("random", 7.5e5);
  busy.flags = {RowFlag::busy};
  EXPECT_THAT(markdown_of(with_tensor_ceiling("bf16", {busy})),
              AllOf(HasSubstr("Add tensor/power to the run"), Not(HasSubstr(", sustained"))));
  EXPECT_THAT(markdown_of(with_tensor_ceiling("fp16", {power_row("random", 7.5e5)})),
              AllOf(HasSubstr("Add health/tensor to the run"), Not(HasSubstr(", sustained"))));
}

std::string overview_of(const ResultSet& results) {
  return squeezed(render_overview(results, false));
}

TEST(Overview, HasTheCeilingsBesideTheDatasheetAndEachKernelsLongestCase) {
  Result longest = kernel_row("cuda", 900, 4096);
  longest.metrics[metric::kOfCeiling] = 77;
  const std::string screen = overview_of(one_run(
      {dram_row("read", 3015), kernel_row("cuda", 5), longest, kernel_row("torch", 1800, 4096)}));
  EXPECT_THAT(screen, HasSubstr("DRAM read 3,015 GB/s 3,350 GB/s 90.0%"));
  EXPECT_THAT(screen, HasSubstr("op/rms_norm fp16 4096x4096 900.0 µs 77.0% 2.00× torch"));
  EXPECT_THAT(screen, AllOf(Not(HasSubstr("16x4096")), HasSubstr("Nothing is off: 4 ok")));
}

TEST(Overview, NamesWhatIsSuspect) {
  Result hot = kernel_row("cuda", 100);
  hot.throttle_reasons = {"thermal"};
  const std::string screen = overview_of(
      one_run({hot, named(failed_row("cuda", Status::wrong, "element 7 is off"), "op/add")}));
  EXPECT_THAT(screen, AllOf(HasSubstr("throttled"), HasSubstr("op/add"),
                            HasSubstr("element 7 is off"), HasSubstr("Something failed")));
}

}  // namespace
}  // namespace warpgauge::testing
