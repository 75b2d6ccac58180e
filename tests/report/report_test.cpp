#include "report/report.hpp"

#include <array>
#include <ctime>
#include <limits>
#include <sstream>

#include "core/json.hpp"
#include "core/text.hpp"
#include "report/document/figures.hpp"
#include "report/reading.hpp"
#include "report/views/operators/views.hpp"
#include "report/write/screen.hpp"
#include "results/fixtures.hpp"
#include "support/helpers.hpp"

namespace warpgauge::testing {
namespace {

using ::testing::AllOf;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

constexpr std::array kFormats{ReportFormat::html, ReportFormat::md, ReportFormat::csv,
                              ReportFormat::json};

ResultSet race() {
  return one_run({kernel_row("torch", 400), kernel_row("torch_compile", 200),
                  kernel_row("triton", 125), kernel_row("cuda", 100)});
}

Result wrong_row() {
  Result row = failed_row("cuda", Status::wrong, "out[7] is -inf, expected -1.5");
  row.mismatch = Mismatch{"out", 7, -1.5, -std::numeric_limits<double>::infinity(), 0.25};
  return row;
}

/// `text` in every field that a user or a file can fill.
ResultSet filled_with(const std::string& text) {
  RunInfo run = example_run(text);
  run.host = run.started = run.version = run.commit = text;
  run.device.name = run.device.arch = run.device.uuid = text;
  run.command = {text};
  run.software = {{text, text}};
  Result ok = kernel_row(text, 100);
  ok.benchmark = ok.timing = ok.asked_timing = ok.size_class = text;
  ok.params = ok.settings = {{text, text}, {"dtype", text}};
  ok.origins = {{text, {text}}};
  ok.notes = ok.throttle_reasons = {text};
  ok.metrics[text] = 1;
  Result wrong = failed_row(text, Status::wrong, text);
  wrong.mismatch = Mismatch{.tensor = text};
  const Result skipped = failed_row(text, Status::unsupported, text);
  ResultSet results{{run, example_run()},
                    {ok, wrong, skipped, skipped, skipped, probe_row("sm/x", {}, text, 1, 1)},
                    {text}};
  for (Result& row : results.results) row.run = text;
  return results;
}

TEST(Format, IsReadFromANameOrAnExtension) {
  for (const ReportFormat format : kFormats) {
    EXPECT_EQ(parse_report_format(to_string(format)), format);
    EXPECT_EQ(report_format_of("a.b/c." + to_string(format)), format);
  }
  EXPECT_EQ(parse_report_format(" Markdown"), ReportFormat::md);
  EXPECT_EQ(report_format_of("A.HTM"), ReportFormat::html);
  for (const char* path : {"-", "csv", "a.", "results.jsonl"}) EXPECT_FALSE(report_format_of(path));
  EXPECT_THAT(error_from([] { parse_report_format("htlm"); }), HasSubstr("did you mean 'html'"));
}

TEST(Figures, RoundBeforeChoosingTheUnit) {
  EXPECT_EQ(report::time_cell(0.5).text, "500.0 ns");
  EXPECT_EQ(report::time_cell(9.9996).text, "10.00 µs");
  EXPECT_EQ(report::time_cell(999.94).text, "999.9 µs");
  EXPECT_EQ(report::time_cell(999.96).text, "1.000 ms");
  EXPECT_EQ(report::time_cell(2.5e6).text, "2.500 s");
  EXPECT_EQ(report::time_cell(std::numeric_limits<double>::quiet_NaN()).text, "");
  EXPECT_EQ(format_number(1234567.8), "1,234,568");
  EXPECT_EQ(format_number(-123.4), "-123");
  EXPECT_EQ(format_number(0.03141), "0.0314");
  EXPECT_EQ(format_number(0), "0");
  EXPECT_EQ(report::ratio_cell(0.0042).text, "0.0042×");
  EXPECT_EQ(report::format_size(50 * kMiB), "50 MiB");
  EXPECT_EQ(report::format_size(1'500'000), "1.5 MB");
}

TEST(Terminal, ShowsOursFirstAndAgainstTheBestPeer) {
  ResultSet results = race();
  for (Result& row : results.results) row.origins = {{"tiny", {"tokens", "hidden"}}};
  EXPECT_THAT(words_of(results),
              AllOf(StartsWith("NVIDIA H100 80GB HBM3 sm_90, 132 SMs, 85 GB, 50 MiB L2"),
                    HasSubstr("time GB/s GFLOP/s % ceiling % peak ratio best peer verdict\n"
                              "fp16 16x4096 tiny (tokens × hidden)\n"
                              "cuda 100.0 µs ±0.3% 2,000 1,000 80.0% 60.0% 1.25× triton faster\n"
                              "torch 400.0 µs ±0.3% 500 250 20.0% 15.0%\n")));
}

TEST(Terminal, GivesEachVerdict) {
  Result few = kernel_row("cuda", 100, 3);
  few.samples.resize(2);
  EXPECT_THAT(words_of(one_run({kernel_row("cuda", 200, 1), kernel_row("torch", 100, 1),
                                kernel_row("cuda", 100, 2), kernel_row("torch", 100, 2), few,
                                kernel_row("torch", 200, 3)})),
              AllOf(HasSubstr("0.50× torch slower"), HasSubstr("1.00× torch same"),
                    HasSubstr("2.00× torch inconclusive"),
                    HasSubstr("cuda against PyTorch 0.50× 2.00× 3 0 1 1 1\n")));
}

TEST(SummaryView, HasTheGeometricMeanOfTheRatios) {
  const ResultSet results = one_run({kernel_row("cuda", 100, 1), kernel_row("torch", 200, 1),
                                     kernel_row("cuda", 100, 2), kernel_row("torch", 800, 2)});
  EXPECT_THAT(
      render_document(report::compose_view(results, report::View::summary), ReportFormat::md),
      HasSubstr("| cuda against PyTorch | **4.00×** | 2.00× | 8.00× | 2 |"));
}

TEST(Terminal, EndsWithTheRangeOfRatiosForEachOfOurImplementations) {
  ResultSet results = race();
  results.results.insert(results.results.end(),
                         {kernel_row("cuda", 100, 2), kernel_row("torch", 800, 2),
                          kernel_row("torch_compile", 900, 2), kernel_row("naive", 1600, 2)});
  EXPECT_THAT(words_of(results),
              AllOf(HasSubstr("8 rows: 8 ok\n"),
                    EndsWith("cuda against the best peer 1.25× 8.00× 2 2 0 0 0\n"
                             "cuda against PyTorch 2.00× 8.00× 2 2 0 0 0\n"
                             "cuda against Triton 1.25× 1.25× 1 1 0 0 0\n"
                             "cuda against naive 16.00× 16.00× 1 1 0 0 0\n"
                             "the fastest tier against the best peer 0.50× 0.50× 1 0 0 1 0\n"
                             "the fastest tier against PyTorch 0.50× 0.50× 1 0 0 1 0\n")));
}

TEST(Terminal, PutsCeilingsFirstBesideTheDatasheet) {
  Result failed = failed_row("cuda", Status::crashed, "it faulted");
  failed.benchmark = "memory/latency";
  failed.kind = BenchmarkKind::probe;
  const std::string words =
      words_of(one_run({kernel_row("cuda", 100), failed,
                        probe_row("memory/dram", {{"mix", "read"}, {"size_bytes", 2 * kGiB}},
                                  "bandwidth_gbs", 1675, 50),
                        probe_row("memory/l2", {}, "bandwidth_gbs", 5000, 1),
                        probe_row("instruction/fma", {{"dtype", "fp64"}}, "gflops", 8500, 25)}));
  EXPECT_THAT(words, AllOf(HasSubstr("mix=read size=2 GiB 1,675 GB/s ±1.0% 3,350 GB/s 50.0%\n"),
                           HasSubstr("cuda 5,000 GB/s ±1.0% 1.0%\n"),
                           HasSubstr("fp64 8,500 GFLOP/s ±1.0% 34,000 GFLOP/s 25.0%\n")));
  EXPECT_LT(words.find("Ceilings"), words.find("crashed: it faulted"));
  EXPECT_LT(words.find("instruction/fma"), words.find("op/rms_norm"));
}

TEST(Terminal, ShowsFailuresInTheirCaseWithNoSpeed) {
  Result fast_but_wrong = kernel_row("triton", 1);
  fast_but_wrong.status = Status::wrong;
  const std::string words = words_of(
      one_run({wrong_row(), fast_but_wrong, kernel_row("warp", 100), kernel_row("torch", 200)}));
  EXPECT_THAT(words, AllOf(HasSubstr("cuda wrong: out[7] is -inf, expected -1.5\n"),
                           HasSubstr("triton wrong\n"), HasSubstr("2.00× torch faster"),
                           HasSubstr("4 rows: 2 ok, 2 wrong")));
  EXPECT_EQ(occurrences(words, "fp16 16x4096"), 1);
  EXPECT_EQ(occurrences(words, "out[7]"), 1);
}

TEST(Terminal, CollapsesRowsUnsupportedForOneReason) {
  ResultSet results = one_run({failed_row("triton", Status::unsupported, "too wide")});
  for (int tokens = 1; tokens <= 5; ++tokens) {
    results.results.push_back(kernel_row("cuda", 100, tokens));
    results.results.push_back(failed_row("torch", Status::unsupported, "no PyTorch", tokens));
  }
  const std::string words = words_of(results);
  EXPECT_EQ(occurrences(words, "no PyTorch"), 1);
  EXPECT_THAT(words, AllOf(HasSubstr("5 rows unsupported (torch in op/rms_norm): no PyTorch\n"),
                           HasSubstr("triton unsupported: too wide\n"), Not(HasSubstr("peer"))));
  EXPECT_EQ(csv_records(results).size(), 11);
}

TEST(Terminal, MarksNotesAndThrottling) {
  ResultSet results = race();
  for (Result& row : results.results) row.notes = {"launch-bound"};
  results.results[0].throttled_samples = {1};
  results.results[0].throttle_reasons = {"power cap"};
  EXPECT_THAT(words_of(results), AllOf(HasSubstr("faster a\n"), HasSubstr("15.0% a,b\n"),
                                       HasSubstr("a: launch-bound b: throttled (power cap)\n"),
                                       HasSubstr("1 row throttled (power cap)\n")));
}

TEST(Terminal, LeavesOutWhatWasNotMeasured) {
  ResultSet results =
      one_run({kernel_row("cuda", 100), kernel_row("torch", 0), kernel_row("triton", 1)});
  results.results[0].metrics = {{metric::kTime, 100}};
  results.results[0].samples.clear();
  results.results[1].metrics = {{metric::kTime, 0}};
  results.results[2].metrics.clear();
  EXPECT_THAT(words_of(results),
              AllOf(HasSubstr("time\nfp16 16x4096\ncuda 100.0 µs\n"),
                    HasSubstr("triton ok, with no figures"), Not(HasSubstr("against"))));
}

TEST(Terminal, SaysThatAProfiledRowWasNotTimed) {
  Result row = failed_row("cuda", Status::ok, "");
  row.notes = {"profiled, not timed"};
  EXPECT_THAT(words_of(one_run({row})), HasSubstr("fp16 16x4096\ncuda profiled, not timed\n"));
}

TEST(Terminal, FitsItsWidthAndIsColouredOnlyIfAsked) {
  std::string reason;
  for (int i = 0; i < 60; ++i) reason += "word ";
  ResultSet results = one_run({kernel_row("cuda", 100), kernel_row("torch_compile", 200),
                               failed_row("triton", Status::crashed, reason + "end")});
  results.results[0].samples.clear();
  results.results[0].notes = {"launch-bound", "programmatic dependent launch"};
  const std::string plain = render_terminal(results, false);
  std::istringstream lines(plain);
  for (std::string line; std::getline(lines, line);) {
    EXPECT_LE(report::width_of(line), report::kLineWidth) << line;
    EXPECT_THAT(line, Not(EndsWith(" ")));
  }
  EXPECT_EQ(occurrences(plain, "word"), 60);
  std::string coloured = render_terminal(results, true);
  EXPECT_THAT(coloured, HasSubstr("\x1b[1;31mcrashed"));
  for (size_t at = coloured.find('\x1b'); at != std::string::npos; at = coloured.find('\x1b')) {
    coloured.erase(at, coloured.find('m', at) + 1 - at);
  }
  EXPECT_EQ(coloured, plain);
}

TEST(Comparison, NeverCrossesRunsModesSettingsOrCases) {
  std::vector<Result> peers(5, kernel_row("torch", 200));
  peers[0].run = "r2";
  peers[1].timing = "cold";
  peers[2].settings = {{"pdl", false}};
  peers[3].params.set("k", int64_t{1});
  peers[4].benchmark = "op/add";
  for (const Result& peer : peers) {
    const ResultSet results = one_run({kernel_row("cuda", 100), peer});
    EXPECT_EQ(csv_records(results)[0].at("ratio_to_best_peer"), "");
    EXPECT_THAT(words_of(results), Not(HasSubstr("peer")));
  }
  EXPECT_THAT(words_of(one_run(peers)),
              AllOf(HasSubstr("16x4096 cold timing\n"), HasSubstr("16x4096 pdl=off\n")));
}

TEST(Runs, AreShownApartEvenIfUndescribedOrEmpty) {
  ResultSet results = race();
  results.runs.insert(results.runs.end(), {example_run("idle"), example_run()});
  results.results.insert(results.results.begin() + 1, wrong_row())->run = "lost";
  const std::string words = words_of(results);
  EXPECT_EQ(occurrences(words, "Summary"), 3);
  EXPECT_THAT(words, AllOf(HasSubstr("4 rows: 4 ok"), HasSubstr("This run has no results."),
                           HasSubstr("Unknown GPU (run lost)")));
  const std::string html = render_report(results, ReportFormat::html);
  EXPECT_LT(html.find("1 wrong"), html.find("<h2>"));
  EXPECT_EQ(csv_records(results)[1].at("run"), "lost");
  EXPECT_EQ(csv_records(results)[1].at("device_index"), "");
}

TEST(Runs, MayBeNone) {
  EXPECT_EQ(render_terminal({}, false), "There are no results.\n");
  EXPECT_THAT(render_report({}, ReportFormat::html), HasSubstr("There are no results."));
  EXPECT_THAT(render_report({}, ReportFormat::md), HasSubstr("There are no results."));
  EXPECT_EQ(parse_csv(render_report({}, ReportFormat::csv)),
            std::vector<std::vector<std::string>>(
                1, parse_csv(render_report(race(), ReportFormat::csv)).front()));
  EXPECT_EQ(parse_json(render_report({}, ReportFormat::json)).at("results"), Json::array());
}

TEST(Html, IsSelfContainedWithProblemsBeforeFigures) {
  ResultSet results = race();
  results.results.push_back(failed_row("cuda", Status::timeout, "it hung", 2));
  const std::string html = render_report(results, ReportFormat::html);
  for (const char* request : {"http:", "https:", " src=", "url(", "@import"}) {
    EXPECT_THAT(html, Not(HasSubstr(request)));
  }
  EXPECT_LT(html.find("timeout: it hung"), html.find("100.0 µs"));
  EXPECT_THAT(html, AllOf(HasSubstr("--fill:80%"), HasSubstr("1.25×")));
  for (const Result& row : results.results) EXPECT_THAT(html, HasSubstr(repeat_command(row)));
}

TEST(Markdown, HasTablesAndCommands) {
  const std::string markdown = render_report(race(), ReportFormat::md);
  EXPECT_THAT(markdown,
              AllOf(HasSubstr("\n### op/rms_norm\n"),
                    HasSubstr("| **fp16 16x4096** | cuda | **100.0 µs** | ±0.3% | 2,000 | "
                              "1,000 | 80.0% | 60.0% | 1.25× | triton | faster |\n"),
                    HasSubstr("\n" + repeat_command(race().results[0]) + "\n")));
}

TEST(Csv, HoldsEachRowWholeAndUnrounded) {
  ResultSet results = race();
  Result& ours = results.results[3];
  ours.metrics["latency_cycles"] = 1.0 / 3;
  ours.origins = {{"模型", {"tokens"}}};
  results.results.push_back(wrong_row());
  const std::vector<Record> records = csv_records(results);
  const Record expected{{"impl", "cuda"},
                        {"shape", "16x4096"},
                        {"time_us", "100"},
                        {"energy_j", ""},
                        {"best_peer", "triton"},
                        {"ratio_to_best_peer", "1.25"},
                        {"verdict", "faster"},
                        {"repeat_command", repeat_command(results.results[3])},
                        {"device_l2_bytes", "52428800"},
                        {"metric_latency_cycles", "0.3333333333333333"}};
  EXPECT_THAT(records[3], ::testing::IsSupersetOf(expected));
  EXPECT_EQ(params_from_json(parse_json(records[3].at("params"))), results.results[3].params);
  EXPECT_EQ(parse_json(records[3].at("samples")), Json(results.results[3].samples));
  EXPECT_EQ(parse_json(records[3].at("origins")).at(0).at("model"), "模型");
  EXPECT_EQ(records[0].at("verdict"), "");
  EXPECT_EQ(records[4].at("mismatch_expected"), "-1.5");
  EXPECT_EQ(records[4].at("mismatch_found"), "'-inf");
}

TEST(JsonReport, HoldsTheRowsOfTheResultsFile) {
  const ResultSet results = race();
  const Json json = parse_json(render_report(results, ReportFormat::json));
  EXPECT_EQ(json.at("runs").at(0), to_json(results.runs[0]));
  const Json& ours = json.at("results").at(3);
  EXPECT_EQ(to_json(result_from_json(ours)), to_json(results.results[3]));
  EXPECT_EQ(ours.at("ratio_to_best_peer"), 1.25);
  EXPECT_EQ(ours.at("best_peer"), "triton");
  EXPECT_EQ(ours.at("verdict"), "faster");
  EXPECT_EQ(ours.at("repeat_command"), repeat_command(results.results[3]));
  EXPECT_FALSE(json.at("results").at(0).contains("verdict"));
}

TEST(UsersText, StaysTextInHtml) {
  const std::string html = render_report(filled_with("<script>\"x=&"), ReportFormat::html);
  EXPECT_EQ(occurrences(html, "<script>"), 1);
  EXPECT_THAT(html, AllOf(HasSubstr("&lt;script&gt;&quot;x=&amp;"), Not(HasSubstr("\"x="))));
}

TEST(UsersText, StaysTextInMarkdown) {
  std::istringstream lines(
      render_report(filled_with("<script>a|b\n```\n[c](http://d) *e* _f_"), ReportFormat::md));
  bool fenced = false;
  size_t bars = 0;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("```")) fenced = !fenced;
    if (fenced || line == "```") continue;
    for (const char* markup : {"<script>", "a|b", "``", "[c]", "p://", "*e*", "_f_"}) {
      EXPECT_THAT(line, Not(HasSubstr(markup)));
    }
    const size_t found =
        line.starts_with('|') ? occurrences(line, "|") - occurrences(line, "\\|") : 0;
    EXPECT_TRUE(bars == 0 || found == 0 || found == bars) << line;
    bars = found;
  }
  EXPECT_FALSE(fenced);
}

TEST(UsersText, IsNeverAFormulaInCsv) {
  for (const std::string text :
       {"=cmd|' /C calc'!A0", "+1", "-x", "@SUM(1,2)", " =1", "\n=1", "'a"}) {
    const ResultSet results = filled_with(text);
    for (const auto& line : parse_csv(render_report(results, ReportFormat::csv))) {
      for (const std::string& cell : line) EXPECT_NE(trim(cell).find_first_of("=+-@"), 0) << cell;
    }
    EXPECT_EQ(csv_records(results)[1].at("reason"), "'" + text);
  }
  EXPECT_EQ(csv_records(filled_with("a,\"b\"\nc"))[1].at("reason"), "a,\"b\"\nc");
}

TEST(UsersText, CannotSteerATerminal) {
  const ResultSet results = filled_with("\x1b[2J\r\a\xff");
  EXPECT_THAT(render_terminal(results, true),
              AllOf(HasSubstr("\\x1b[2J"), Not(HasSubstr("\x1b[2J"))));
  EXPECT_THAT(render_terminal(filled_with("a\nb"), false), Not(HasSubstr("a\nb")));
  for (const ReportFormat format : kFormats) {
    EXPECT_EQ(render_report(results, format).find_first_of("\x1b\a\xff"), std::string::npos);
  }
  EXPECT_NO_THROW(parse_json(render_report(results, ReportFormat::json)));
}

/// Processor time, which a busy machine does not inflate as it does the clock.
TEST(Scale, TwentyThousandRowsTakeUnderTwoSeconds) {
#ifndef NDEBUG
  GTEST_SKIP() << "the limit is for an optimised build";
#endif
  ResultSet results = one_run({});
  for (int tokens = 1; tokens <= 5000; ++tokens) {
    for (const char* impl : {"cuda", "torch", "torch_compile", "triton"}) {
      results.results.push_back(kernel_row(impl, 100 + tokens, tokens));
    }
  }
  const auto expect_quick = [](const std::string& name, const auto& render) {
    const std::clock_t start = std::clock();
    EXPECT_THAT(render(), HasSubstr("5000x4096"));
    const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    RecordProperty(name + "_s", std::to_string(seconds));
    EXPECT_LT(seconds, 2) << name;
  };
  expect_quick("terminal", [&] { return render_terminal(results, true); });
  for (const ReportFormat format : kFormats) {
    expect_quick(to_string(format), [&] { return render_report(results, format); });
  }
}

}  // namespace
}  // namespace warpgauge::testing
