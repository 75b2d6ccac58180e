#include "report/views/operators/views.hpp"

#include <functional>

#include "report/reading.hpp"
#include "report/write/writers.hpp"
#include "results/fixtures.hpp"

namespace warpgauge::testing {
namespace {

using report::View;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

/// At 100 µs it has 2,000 GB/s and 1,000 GFLOP/s, which use 50% and 2% of the card.
Result sized_row(const std::string& impl, double time_us, int64_t tokens = 16,
                 const std::string& size_class = "small") {
  Result row = kernel_row(impl, time_us, tokens);
  row.size_class = size_class;
  row.metrics[metric::kOfPeakBandwidth] = 5000 / time_us;
  row.metrics[metric::kOfPeakCompute] = 200 / time_us;
  return row;
}

Result named(const std::string& benchmark, Result row = sized_row("cuda", 100)) {
  row.benchmark = benchmark;
  return row;
}

Result from_models(std::vector<Origin> origins, double time_us = 100, int64_t tokens = 16) {
  Result row = sized_row("cuda", time_us, tokens, "model");
  row.origins = std::move(origins);
  return row;
}

std::string markdown(const ResultSet& results, View view) {
  return report::write_markdown(report::compose_view(results, view));
}

/// The titles of the sections before "Runs".
std::vector<std::string> outline(const ResultSet& results, View view) {
  std::vector<std::string> titles;
  for (const report::Section& section : report::compose_view(results, view).sections) {
    if (section.title == "Runs") break;
    titles.push_back(section.title);
  }
  return titles;
}

/// 100 µs in the run r1, and 400 µs on another shape in r2.
ResultSet two_runs() {
  ResultSet results = one_run({sized_row("cuda", 100), sized_row("cuda", 400, 32)});
  results.runs.push_back(example_run("r2"));
  results.results[1].run = "r2";
  return results;
}

TEST(Views, AnOperatorHasItsAverageMinimumAndMaximumAndThenEveryShape) {
  const std::string text = markdown(
      one_run({sized_row("torch", 200), sized_row("cuda", 100), sized_row("cuda", 400, 32)}),
      View::operators);
  EXPECT_THAT(text, HasSubstr(R"(
|  |  | time | GB/s | GFLOP/s | % bandwidth | % compute | % ceiling | rows averaged |
| --- | --- | --: | --: | --: | --: | --: | --: | --: |
| **average** fp16 | cuda | 250.0 µs | 1,250 | 625 | 31.2% | 1.2% | 50.0% | 2 |
|  | torch | 200.0 µs | 1,000 | 500 | 25.0% | 1.0% | 40.0% | 1 |
| **minimum** fp16 | cuda | 100.0 µs | 500 | 250 | 12.5% | 0.5% | 20.0% |  |
|  | torch | 200.0 µs | 1,000 | 500 | 25.0% | 1.0% | 40.0% |  |
| **maximum** fp16 | cuda | 400.0 µs | 2,000 | 1,000 | 50.0% | 2.0% | 80.0% |  |
)"));
  EXPECT_THAT(text, HasSubstr(R"(
| **fp16 16x4096** | cuda | 100.0 µs | 2,000 | 1,000 | 50.0% | 2.0% | 80.0% |
|  | torch | 200.0 µs | 1,000 | 500 | 25.0% | 1.0% | 40.0% |
| **fp16 32x4096** | cuda | 400.0 µs | 500 | 250 | 12.5% | 0.5% | 20.0% |
)"));
  EXPECT_THAT(text,
              HasSubstr("warpgauge run op/rms_norm --impl cuda --dtype fp16 --shape 32x4096"));
  EXPECT_THAT(text, AllOf(HasSubstr("arithmetic mean"), HasSubstr("Utilisation of bandwidth")));
}

TEST(Views, EverySizeClassHasASectionInAFixedOrder) {
  std::vector<Result> rows;
  for (const char* name : {"odd", "", "custom", "reference", "quick", "model", "large", "small"}) {
    rows.push_back(sized_row("cuda", 100, std::ssize(rows) + 1, name));
  }
  EXPECT_THAT(outline(one_run(rows), View::operators),
              ElementsAre("op/rms_norm", "Small", "Large", "Model", "Quick", "Reference", "Custom",
                          "No size class", "odd"));
}

TEST(Views, TypesAreAveragedApart) {
  Result wide = sized_row("cuda", 400);
  wide.params.set("dtype", "fp32");
  EXPECT_THAT(markdown(one_run({sized_row("cuda", 100), wide}), View::operators),
              AllOf(HasSubstr("**average** fp16 | cuda | 100.0 µs"),
                    HasSubstr("**average** fp32 | cuda | 400.0 µs")));
}

TEST(Views, AFigureThatARowLacksIsNotAveragedAsZero) {
  ResultSet results = two_runs();
  results.results[1].metrics.erase(metric::kFlops);
  EXPECT_THAT(markdown(results, View::summary), HasSubstr("| 250.0 µs | 1,250 | 1,000 |"));
}

TEST(Views, RunsOfOneBuildOnOneCardAreAveragedTogether) {
  ResultSet results = two_runs();
  EXPECT_THAT(markdown(results, View::operators),
              AllOf(HasSubstr("250.0 µs"), HasSubstr("- **r1**: NVIDIA H100"),
                    HasSubstr("- **r2**: NVIDIA H100"), Not(HasSubstr("run r2"))));
  results.results[1].params = results.results[0].params;
  EXPECT_THAT(markdown(results, View::operators),
              AllOf(HasSubstr("**fp16 16x4096** run r1 | cuda | 100.0 µs"),
                    HasSubstr("**fp16 16x4096** run r2 | cuda | 400.0 µs")));
}

TEST(Views, ACaseThatWasMeasuredTwiceCountsOnceInAnAverage) {
  ResultSet results = two_runs();
  results.results.push_back(sized_row("cuda", 200));
  results.results.back().run = "r2";
  EXPECT_THAT(markdown(results, View::summary), HasSubstr("cuda | 275.0 µs"));
}

TEST(Views, OtherCardsBuildsSettingsAndTimingModesAreNeverAveragedTogether) {
  const std::vector<std::pair<std::string, std::function<void(ResultSet&)>>> changes{
      {"NVIDIA H200; steady", [](ResultSet& set) { set.runs[1].device.name = "NVIDIA H200"; }},
      {"HBM3 (run r2)", [](ResultSet& set) { set.runs[1].device.uuid = "GPU-1111"; }},
      {"HBM3 (run r2)",
       [](ResultSet& set) { set.runs[0].device.uuid = set.runs[1].device.uuid = ""; }},
      {"HBM3 (run r2)", [](ResultSet& set) { set.runs[1].commit = "def456"; }},
      {"HBM3 (run r2)", [](ResultSet& set) { set.runs[1].software.set("torch", "3.5"); }},
      {"Unknown GPU (run r2)", [](ResultSet& set) { set.runs.clear(); }},
      {"; pdl=off", [](ResultSet& set) { set.results[1].settings.set("pdl", false); }},
      {"; cold timing", [](ResultSet& set) { set.results[1].timing = "cold"; }},
  };
  for (const auto& [name, change] : changes) {
    ResultSet results = two_runs();
    for (Result& row : results.results) row.origins = {{"Tiny"}};
    change(results);
    for (const View view : {View::operators, View::summary, View::models}) {
      EXPECT_THAT(markdown(results, view),
                  AllOf(HasSubstr(name), HasSubstr("400.0 µs"), Not(HasSubstr("250.0 µs"))));
    }
  }
}

TEST(Views, DoubtfulRowsAreShownAndCountedButNeverAveraged) {
  std::vector<Result> rows{sized_row("cuda", 100)};
  for (int64_t tokens = 1; tokens <= 6; ++tokens) rows.push_back(sized_row("cuda", 400, tokens));
  rows[1].status = Status::wrong;
  rows[1].reason = "a bad sum";
  rows[2].status = Status::unsupported;
  rows[2].reason = "too wide";
  rows[3].throttled_samples = {0};
  mark(rows[3], RowFlag::above_limit, kAboveLimitNote);
  mark_busy(rows[4]);
  rows[5].status = Status::unverified;
  rows[6].metrics.clear();
  rows[0].notes = {"launch-bound"};
  for (Result& row : rows) row.origins = {{"Tiny"}};
  for (const View view : {View::operators, View::summary, View::models}) {
    const std::string text = markdown(one_run(rows), view);
    EXPECT_THAT(
        text,
        HasSubstr(
            "| cuda | 100.0 µs | 2,000 | 1,000 | 50.0% | 2.0% | 80.0% | 1 of 7 | "
            "**1 marked 'above the physical limit', 1 marked 'the GPU was busy', 1 not timed, "
            "1 unsupported, 1 unverified, 1 wrong** |"));
    EXPECT_THAT(text, AllOf(HasSubstr("**wrong: a bad sum**"), HasSubstr("unsupported: too wide"),
                            HasSubstr("| 20.0% | unverified |")));
    EXPECT_EQ(occurrences(text, "400.0 µs"), 3);
  }
}

TEST(Views, ThrottledRowsAreAveragedAndLabelled) {
  ResultSet results = two_runs();
  results.results[1].throttle_reasons = {"power_cap"};
  for (Result& row : results.results) row.origins = {{"Tiny"}};
  for (const View view : {View::operators, View::summary, View::models}) {
    const std::string text = markdown(results, view);
    EXPECT_THAT(text, HasSubstr("| rows averaged | of them throttled |\n"));
    EXPECT_THAT(text, HasSubstr("| 250.0 µs | 1,250 | 625 | 31.2% | 1.2% | 50.0% | 2 | 1 |"));
  }
  EXPECT_THAT(
      markdown(results, View::operators),
      AllOf(HasSubstr("**maximum** fp16 | cuda | 400.0 µs"), HasSubstr("throttled (power")));
}

TEST(Views, ACaseThatWasNeverTimedIsCountedWithTheRestOfItsRun) {
  Result timed = sized_row("cuda", 100);
  timed.timing = "cold";
  Result failed = failed_row("torch", Status::out_of_memory, "needs 90 GB", 32);
  failed.size_class = "small";
  const ResultSet results = one_run({failed, timed});
  EXPECT_THAT(outline(results, View::operators), ElementsAre("op/rms_norm", "Small"));
  const std::string text = markdown(results, View::operators);
  EXPECT_THAT(text, HasSubstr("HBM3; cold timing | 1 of 2 | 1 out of memory |"));
  EXPECT_THAT(text, HasSubstr("| torch |  |  |  |  |  |  | 0 of 1 | 1 out of memory |"));
}

TEST(Views, TheSummaryHasEveryOperatorAndNoShapes) {
  const ResultSet results =
      one_run({named("op/add"), named("op/add", sized_row("cuda", 400, 32)), named("op/sort"),
               named("op/add", sized_row("cuda", 800, 64, "large"))});
  EXPECT_THAT(outline(results, View::summary),
              ElementsAre("NVIDIA H100 80GB HBM3; steady timing", "Small", "Large"));
  EXPECT_THAT(markdown(results, View::summary),
              AllOf(HasSubstr("**op/add** fp16 | cuda | 250.0 µs | 1,250 |"),
                    HasSubstr("**op/sort** fp16 | cuda | 100.0 µs |"),
                    HasSubstr("**op/add** fp16 | cuda | 800.0 µs |"), Not(HasSubstr("4096"))));
}

TEST(Views, AModelHasItsAveragesAndThenShapesWithNamedDimensions) {
  Result shared = from_models(
      {{"A", {"tokens", "hidden"}}, {"B", {"tokens", "ffn"}}, {"A", {"tokens", "vocab"}}});
  shared.size_class = "small";
  const ResultSet results =
      one_run({shared, from_models({{"A", {"rows"}}}, 400, 32), named("op/add")});
  EXPECT_THAT(outline(results, View::models),
              ElementsAre("A", "Averages", "op/rms_norm", "B", "Averages", "op/rms_norm"));
  const std::string text = markdown(results, View::models);
  const size_t second = text.find("## B");
  EXPECT_THAT(
      text.substr(0, second),
      AllOf(HasSubstr("**op/rms_norm** fp16 | cuda | 250.0 µs | 1,250 | 625 | 31.2% |"),
            HasSubstr("16x4096** tokens = 16, hidden = 4096; tokens = 16, vocab = 4096 | cuda"),
            HasSubstr("32x4096** rows | cuda")));
  EXPECT_THAT(text.substr(second), AllOf(HasSubstr("**op/rms_norm** fp16 | cuda | 100.0 µs"),
                                         HasSubstr("16x4096** tokens = 16, ffn = 4096 | cuda")));
}

TEST(Views, ResultsWithNothingToShowAreRefused) {
  const ResultSet probes = one_run({probe_row("memory/dram", {}, metric::kBandwidth, 3000, 90)});
  for (const ResultSet& results : {probes, ResultSet{}}) {
    EXPECT_THAT(error_from([&] { markdown(results, View::summary); }), HasSubstr("an operator"));
    EXPECT_THAT(error_from([&] { report::compose_operator_pages(results); }),
                HasSubstr("an operator"));
  }
  EXPECT_THAT(error_from([] { markdown(two_runs(), View::models); }), HasSubstr("--model"));
}

TEST(Views, EachOperatorGetsAPageWithASafeNameOfItsOwn) {
  const auto pages = report::compose_operator_pages(
      one_run({named("op/add"), named("op/ADD"), named("op/add-2"), named("op/../a b"),
               named("op/"), named(std::string(300, 'x'))}));
  std::vector<std::string> stems;
  stems.reserve(pages.size());
  for (const report::OperatorPage& page : pages) stems.push_back(page.stem);
  EXPECT_THAT(stems, ElementsAre("add", "add-2", "add_2", "___a_b", "_", std::string(100, 'x')));
  EXPECT_THAT(
      report::write_markdown(pages[1].document),
      AllOf(HasSubstr("## op/ADD"), HasSubstr("arithmetic mean"), Not(HasSubstr("op/add"))));
}

TEST(Views, NamesStayTextAndWarningsAreKept) {
  ResultSet results = one_run({named("op/<u>", from_models({{"<u>", {"<u>", "hidden"}}}))});
  results.warnings = {"a torn line"};
  for (const View view : {View::operators, View::summary, View::models}) {
    const report::Document document = report::compose_view(results, view);
    for (const std::string& text :
         {report::write_html(document), report::write_markdown(document)}) {
      EXPECT_THAT(text, AllOf(HasSubstr("op/&lt;u&gt;"), HasSubstr("Warning: a torn line")));
    }
    EXPECT_THAT(report::write_html(document), Not(HasSubstr("<u>")));
  }
}

}  // namespace
}  // namespace warpgauge::testing
