#include <limits>
#include <numeric>
#include <sstream>

#include "core/json.hpp"
#include "report/document/axes.hpp"
#include "report/document/figures.hpp"
#include "report/document/quantities.hpp"
#include "report/reading.hpp"
#include "report/write/screen.hpp"
#include "results/probe_fixtures.hpp"

namespace warpgauge::testing {
namespace {

using ::testing::AllOf;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;

std::string html_of(const ResultSet& results) { return render_report(results, ReportFormat::html); }
std::string markdown_of(const ResultSet& results) {
  return render_report(results, ReportFormat::md);
}

TEST(Quantities, FollowFromNames) {
  EXPECT_EQ(report::quantity_title("l2_latency_cycles"), "L2 latency (cycles)");
  EXPECT_EQ(report::quantity_title("bytes_per_clock_per_sm"), "B/clock/SM");
  EXPECT_EQ(report::quantity_title("per_clock_per_sm"), "per clock per SM");
  EXPECT_EQ(report::quantity_title("columns"), "columns");
  EXPECT_EQ(report::format_quantity("sms", 132), "132");
  EXPECT_EQ(report::format_quantity("power_w", 700), "700 W");
  EXPECT_EQ(report::format_quantity("hit_percent", 50), "50.0%");
  EXPECT_EQ(report::format_quantity("size_bytes", 256), "256 B");
  EXPECT_EQ(report::format_quantity("size_bytes", 1.5 * kMiB), "1.5 MiB");
  EXPECT_EQ(report::format_quantity("size_bytes", 1.5e6), "1.5 MB");
}

TEST(Axes, AreLogarithmicOnlyIfThatSpreadsThePoints) {
  std::vector<double> counted(132);
  std::iota(counted.begin(), counted.end(), 1);
  EXPECT_FALSE(report::parameter_axis("blocks", counted).logarithmic);
  EXPECT_TRUE(report::parameter_axis("warps", {1, 2, 4, 8, 16, 32}).logarithmic);
  EXPECT_FALSE(report::parameter_axis("stride_words", {0, 1, 2, 4, 8, 16}).logarithmic);
  const report::Axis y = report::metric_axis("time_us", 0.33);
  EXPECT_EQ(y.title, "time (µs)");
  EXPECT_EQ(y.ticks.front().label, "0");
  EXPECT_EQ(y.ticks.back().label, "0.4");
}

TEST(Curves, ArePlottedInATerminalWithFindingsAtTheEnd) {
  const std::string words = words_of(one_run(latency_rows()));
  EXPECT_THAT(
      words,
      AllOf(HasSubstr("memory/latency at 1,980 MHz\n"
                      "latency (cycles) by hint * ca: 32.0 to 660 o cg: 270 to 660 = several ^ "
                      "knee\n800 ┤\n"),
            HasSubstr(" size, log scale\n1 KiB 32 KiB 1 MiB 32 MiB 1 GiB 32 GiB\n\nFindings\n"
                      "memory/latency L1: 32 cycles up to about 220 KiB [hint=ca]\n"),
            Not(HasSubstr("Ceilings"))));
  EXPECT_EQ(occurrences(words, "^"), 3);
  EXPECT_EQ(occurrences(words, "L1: 32"), 1);
}

TEST(Curves, ArePivotedIfShortAndInMarkdown) {
  const ResultSet results = one_run({latency_point("ca", 2048, 33), latency_point("ca", 1024, 32),
                                     latency_point("cg", 2048, 270)});
  EXPECT_THAT(words_of(results),
              HasSubstr("latency (cycles) by hint\nsize ca cg\n1 KiB 32.0\n2 KiB 33.0 270\n"));
  EXPECT_THAT(markdown_of(one_run(latency_rows())),
              AllOf(HasSubstr("| size | ca | cg |\n"), HasSubstr("| 1.5 MiB | 270 | 270 |\n")));
}

TEST(Curves, AreDrawnInHtmlAboveTheirPointsAndFindings) {
  const ResultSet results = one_run(latency_rows());
  const std::string html = html_of(results);
  EXPECT_EQ(occurrences(html, "</circle>"), 116);
  EXPECT_EQ(occurrences(html, "<g class=\"knee\">"), 2);
  EXPECT_THAT(html, AllOf(HasSubstr("<title>hint=ca size=16 KiB: 32.0 cycles</title>"),
                          HasSubstr(repeat_command(results.results[5])), Not(HasSubstr("http:"))));
  EXPECT_LT(html.find("L1: 32"), html.find("<figure>"));
  EXPECT_LT(html.find("</figure>"), html.find("<details><summary>116 points"));
  EXPECT_LT(html.find("</details>"), html.rfind("L1: 32"));
}

TEST(Curves, AreATableIfTheAxisIsFixed) {
  EXPECT_THAT(words_of(one_run({latency_point("ca", 1024, 32), latency_point("cg", 1024, 270)})),
              HasSubstr("size=1 KiB; at 1,980 MHz\nhint latency (cycles) latency (ns) SASS\n"
                        "ca 32.0 16.0 16 LDG.E.64\n"));
}

TEST(Curves, OfManySeriesTakeSeveralCharts) {
  ResultSet results = one_run({});
  for (int i = 0; i < 14; ++i) {
    results.results.push_back(latency_point(std::to_string(i / 2), 1024 << (i % 2), 30));
  }
  EXPECT_EQ(occurrences(html_of(results), "<figure>"), 2);
}

TEST(Curves, LeaveWhatCannotBeDrawnToATable) {
  ResultSet results = one_run(latency_rows());
  std::vector<Result>& rows = results.results;
  rows[0].metrics[metric::kCycles] = std::numeric_limits<double>::quiet_NaN();
  rows[1].metrics[metric::kCycles] = std::numeric_limits<double>::infinity();
  rows[2].metrics[metric::kCycles] = std::numeric_limits<double>::max();
  rows[3].metrics[metric::kCycles] = -5;
  rows[4].axis = "absent";
  rows[5].axis = "hint";
  rows[6].primary = "";
  rows[7].metrics[metric::kCycles] = 0;
  rows[8].params.set("size_bytes", std::numeric_limits<int64_t>::min());
  rows[9].params.set("size_bytes", std::numeric_limits<int64_t>::max());
  rows.back().metrics[metric::kSize] = std::numeric_limits<double>::quiet_NaN();
  const std::string html = html_of(results);
  EXPECT_EQ(occurrences(html, "</circle>"), 109);
  EXPECT_EQ(occurrences(html, "<g class=\"knee\">"), 1);
  for (const std::string& text : {html, markdown_of(results), words_of(results)}) {
    EXPECT_THAT(text, AllOf(HasSubstr("-5.00"), Not(HasSubstr("nan")), Not(HasSubstr("inf"))));
  }
  EXPECT_THAT(html_of(one_run({latency_point("ca", 0, 0), latency_point("ca", 1, 0)})),
              HasSubstr("points=\"0.00,100.00 100.00,100.00 \""));
}

TEST(PlainRows, ShowTheMetricsPresentAndTheClockOnlyIfItVaries) {
  ResultSet results = one_run(form_rows(2));
  results.results[1].metrics.erase(metric::kCycles);
  results.results[1].primary = "";
  for (Result& row : results.results)
    row.metrics.insert({{metric::kClock, 1980}, {"compile_ms", 9}});
  EXPECT_THAT(words_of(results),
              HasSubstr("at 1,980 MHz\nform latency (cycles) per clock per SM SASS\n"
                        "op0 4.00 128 FFMA\nop1 128 FFMA\n"));
  results.results[1].metrics[metric::kClock] = 1700;
  EXPECT_THAT(words_of(results), HasSubstr("op1 1,700 128 FFMA\n"));
}

TEST(PlainRows, AreFactsIfThereIsOne) {
  const ResultSet results = one_run({plain_row(
      "device/limits", {}, {{"sms", 132}, {"l2_bytes", 50 * kMiB}, {"max_clock_mhz", 1980}})});
  EXPECT_THAT(words_of(results), HasSubstr("L2 50 MiB\nmax clock 1,980 MHz\nSMs 132\n"));
}

TEST(PlainRows, AreCutShortOnlyInATerminalAmongOtherProbes) {
  ResultSet results = one_run(form_rows(400));
  for (int i = 0; i < 40; ++i) results.results[0].sass += ", MUFU.RCP";
  EXPECT_THAT(words_of(results), AllOf(HasSubstr("op399"), HasSubstr("MUFU.RCP, …\n")));
  for (int probe = 0; probe < 24; ++probe) {
    for (Result& row : latency_rows()) {
      row.benchmark += std::to_string(probe);
      if (row.finding.empty()) results.results.push_back(row);
    }
  }
  const std::string text = render_terminal(results, false);
  EXPECT_THAT(text, HasSubstr("and 389 more rows in the report"));
  EXPECT_LT(occurrences(text, "\n"), 320);
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    EXPECT_LE(report::width_of(line), report::kLineWidth) << line;
    EXPECT_THAT(line, Not(EndsWith(" ")));
  }
  EXPECT_THAT(markdown_of(results), HasSubstr("| op399 |"));
}

TEST(Unverified, RowsShowTheirFiguresAndTheReasonOnce) {
  ResultSet results = one_run(latency_rows());
  results.results.push_back(probe_row("instruction/fma", {{"dtype", "fp64"}}, "gflops", 8500, 25));
  for (Result& row : results.results) set_status(row, Status::unverified, "no nvdisasm");
  for (const std::string& text : {words_of(results), html_of(results), markdown_of(results)}) {
    EXPECT_EQ(occurrences(text, "no nvdisasm"), 1);
    EXPECT_THAT(text, AllOf(HasSubstr("8,500 GFLOP/s"), HasSubstr("hint=ca; unverified")));
  }
  EXPECT_THAT(words_of(results), HasSubstr("memory/latency unverified at 1,980 MHz\n"));
  results.results[0].status = Status::ok;
  EXPECT_THAT(words_of(results), HasSubstr("115 of 116 points: unverified\n"));
}

TEST(FailedRows, TakeAFewLinesAndShowNoFigures) {
  ResultSet results = one_run(form_rows(100));
  for (int i = 0; i < 50; ++i) {
    set_status(results.results[i], Status::wrong, "found " + std::to_string(i));
    set_status(results.results[50 + i], Status::unsupported, "needs sm_100");
  }
  EXPECT_THAT(words_of(results),
              AllOf(HasSubstr("op2 wrong: found 2\n47 more rows wrong, for other reasons\n"
                              "form=op50 and 49 more unsupported: needs sm_100\n\nSummary"),
                    Not(HasSubstr("FFMA"))));
  EXPECT_EQ(occurrences(html_of(results), "found 49"), 1);
}

TEST(FailedRows, OfAWholeProbeStandUnderItsName) {
  Result crashed = plain_row("memory/tlb", {}, {});
  crashed.whole.reset();
  set_status(crashed, Status::crashed, "it faulted");
  EXPECT_THAT(
      words_of(one_run({crashed})),
      AllOf(HasSubstr("\nmemory/tlb\ncuda crashed: it faulted\n"), Not(HasSubstr("Ceilings"))));
}

TEST(ProbeRows, AreWholeInCsvAndJson) {
  const ResultSet results = one_run(latency_rows());
  const std::vector<Record> records = csv_records(results);
  const Record expected{{"axis", "size_bytes"},
                        {"axis_value", "256"},
                        {"sass", "16 LDG.E.64"},
                        {"case", R"({"params":{},"rows":1})"},
                        {"metric_latency_ns", "16"}};
  EXPECT_THAT(records.front(), ::testing::IsSupersetOf(expected));
  EXPECT_EQ(records.back().at("finding"), results.results.back().finding);
  const Json rows = parse_json(render_report(results, ReportFormat::json)).at("results");
  EXPECT_EQ(to_json(result_from_json(rows.front())), to_json(results.results.front()));
  EXPECT_EQ(rows.back().at("finding"), results.results.back().finding);
}

TEST(UsersText, StaysTextInChartsAndFindings) {
  const std::string text = "- <script>\"x=\x1b[2J|";
  ResultSet results = one_run({});
  for (int64_t x = 0; x < 40; ++x) {
    Result row = plain_row(text, {{text, x / 2}, {text + "s", text + std::to_string(x % 2)}},
                           {{text, 5}}, text);
    row.axis = row.sass = text;
    row.notes = row.throttle_reasons = {text};
    results.results.push_back(row);
  }
  results.results.push_back(plain_row(text, {{kFindingParameter, text}}, {{text, 5}}));
  results.results.back().finding = text;
  const std::string html = html_of(results);
  EXPECT_EQ(occurrences(html, "<script>"), 1);
  EXPECT_THAT(html, AllOf(HasSubstr("<g class=\"knee\">"), Not(HasSubstr("\"x="))));
  EXPECT_THAT(markdown_of(results), AllOf(Not(HasSubstr("\n- &lt;")), Not(HasSubstr("| - <"))));
  EXPECT_THAT(render_terminal(results, true), Not(HasSubstr("\x1b[2J")));
  EXPECT_EQ(csv_records(results).back().at("finding").front(), '\'');
}

TEST(Pairs, AreShownAsASymmetricMatrix) {
  const auto pair = [](const char* first, const char* second, const char* name, double value) {
    return plain_row("sm/pipes", {{"first", first}, {"second", second}}, {{name, value}}, name);
  };
  const ResultSet results =
      one_run({pair("A", "B", "pair_cycles", 16), pair("A", "C", "overlap_percent", 100),
               pair("B", "C", "overlap_percent", 2)});
  EXPECT_THAT(words_of(results),
              AllOf(HasSubstr("overlap A B C\nA 100.0%\nB 2.0%\nC 100.0% 2.0%\n"),
                    Not(HasSubstr("first"))));
  EXPECT_THAT(markdown_of(results), AllOf(HasSubstr("3 pairs"), HasSubstr("pair (cycles)")));
}

}  // namespace
}  // namespace warpgauge::testing
