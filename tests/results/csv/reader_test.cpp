#include <algorithm>
#include <cmath>
#include <random>

#include "core/files.hpp"
#include "results/csv/fixtures.hpp"

namespace warpgauge::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(CsvReading, KnowsAFileByNameOrHeader) {
  const TempDir folder;
  for (const char* name : {"a.csv", "a.CSV", "a.Tsv"}) EXPECT_TRUE(is_csv(folder.path() / name));
  EXPECT_TRUE(is_csv(folder.write("a.txt", "sep=;\n" + saved(example_table(), ";"))));
  EXPECT_FALSE(
      is_csv(folder.write("a.jsonl", R"({"notes":["a","benchmark","impl","status","b"]})")));
  EXPECT_FALSE(is_csv(folder.write("quote", "\"never closed")));
  EXPECT_FALSE(is_csv(folder.write("folder.csv/a", "").parent_path()));
  EXPECT_FALSE(is_csv(folder.path() / "absent"));
}

TEST(CsvReading, TakesAnySeparatorAndLineEnding) {
  expect_example(csv_of(example()));
  for (const char* separator : {",", ";", "\t", "|", ", "}) {
    for (const char* end : {"\r\n", "\n", "\r"})
      expect_example(saved(example_table(), separator, end));
  }
  expect_example(std::string(kUtf8Mark) + "sep=;\r\n;;\r\n" +
                 saved(example_table(), ";", ";;\n \n;;\n"));
}

TEST(CsvReading, TakesUtf16AndRefusesALegacyCodePage) {
  std::string latin = csv_of(example());
  latin.replace(latin.find("µ"), 2, "\xb5");
  std::string wide;
  for (const char c : latin) wide += {c, '\0'};
  expect_example("\xff\xfe" + wide);
  EXPECT_THAT(refusal(wide), HasSubstr("a.csv:1: this is not UTF-8"));
  EXPECT_THAT(refusal(latin), AllOf(HasSubstr("a.csv:5: column 'reason'"), HasSubstr("\\xb5"),
                                    HasSubstr("legacy code page; save it as CSV UTF-8")));
}

TEST(CsvReading, FindsColumnsByName) {
  Table table = example_table();
  cell(table, 1, "metric_latency_cycles") = "METRIC_LATENCY_CYCLES ";
  cell(table, 1, "time_us") = "Time_us";
  for (auto& row : table) {
    std::ranges::reverse(row);
    row.insert(row.begin(), "my remark");
  }
  table.push_back({"a remark on a row of its own", ""});
  expect_example(saved(table));
}

TEST(CsvReading, TakesRowsWithoutTheirLastEmptyCells) {
  Table table = example_table();
  for (auto& row : table) {
    while (row.back().empty()) row.pop_back();
  }
  expect_example(saved(table));
}

TEST(CsvReading, TakesJoinedFilesAndThoseOfTheFirstRelease) {
  const ResultSet kernels = one_run({kernel_row("cuda", 5)});
  const Table old = of_first_release(parse_csv(csv_of(kernels)));
  ResultSet both = example();
  both.runs.push_back(kernels.runs[0]);
  both.results.push_back(kernels.results[0]);
  EXPECT_EQ(json_of(read(csv_of(example()) + saved(old))), json_of(both));
}

TEST(CsvReading, TakesDecimalCommasUnlessTheyCouldBeThousands) {
  Table table = example_table();
  for (auto& row : table) {
    for (std::string& text : row) {
      if (text.find_first_not_of("0123456789.e-") == std::string::npos && text != "0.1.0") {
        std::ranges::replace(text, '.', ',');
      }
    }
  }
  ASSERT_EQ(cell(table, 2, "time_us"), "91,234");
  expect_example(saved(table, ";"));
  expect_example(saved(table, ","));

  table = parse_csv(csv_of(one_run({failed_row("cuda", Status::crashed, "no")})));
  cell(table, 2, "device_max_clock_mhz") = "1,980";
  EXPECT_THAT(refusal(saved(table)), HasSubstr(":2: column 'device_max_clock_mhz': '1,980' could"));
}

TEST(CsvReading, RestoresWhatWasOnlySpeltAnotherWay) {
  expect_example(edited(5, "reason", example().results[3].reason));
  expect_example(edited(5, "mismatch_found", "-inf"));
  expect_example(edited(5, "mismatch_expected", "0.0000125"));
  expect_example(edited(2, "time_us", "9.1234E+01"));
  Table table = of_first_release(example_table());
  cell(table, 2, "energy_j") = "6.00444E-01";
  EXPECT_EQ(read(saved(table)).results[0].find_metric("energy_j"), 0.600444);
  expect_example(edited(2, "impl", " cuda "));
  expect_example(edited(2, "device_sms", "132.0"));
  expect_example(edited(2, "device_memory_bytes", "8.5000000000E+10"));
  expect_example(edited(2, "shape", "1.6E+05"));
  for (const char* date : {"1/2/2030 3:04", "02.01.2030 03:04", "47485.1278"}) {
    expect_example(edited(2, "started", date));
  }
  EXPECT_EQ(read(edited(5, "reason", "'x' is bad")).results[3].reason, "'x' is bad");
}

TEST(CsvReading, NeedsAZoneForATimeThatTheIdLacks) {
  Table table = parse_csv(csv_of(one_run({kernel_row("cuda", 5)})));
  cell(table, 2, "started") = "2030-01-02 03:04:05+00:00";
  EXPECT_EQ(read(saved(table)).runs.at(0).started, example_run().started);
  cell(table, 2, "started") = "2030-01-02 03:04:05";
  EXPECT_THAT(refusal(saved(table)), HasSubstr(":2: column 'started'"));
}

TEST(CsvReading, NamesTheCellThatItCannotTrust) {
  const Table cases{{"device_memory_bytes", "8.5E+10", "lost digits"},
                    {"read_bytes", "1.37439e+11", "lost digits"},
                    {"energy_j", "1.23E-05", "lost digits"},
                    {"time_us", "1,345.12", "thousands separators"},
                    {"time_us", "953.134.136", "thousands separators"},
                    {"time_us", "120,5", "another decimal mark"},
                    {"time_us", "12. Mai", "not a number"},
                    {"time_us", "TRUE", "not a number"},
                    {"time_us", "nan", "not a number"},
                    {"time_us", "1e999", "not a number"},
                    {"percent_of_peak", "49%", "not a number"},
                    {"device_sms", "1.000", "not a whole number"},
                    {"device_sms", "1.5", "not a whole number"},
                    {"device_sms", "4294967428", "32 bits"},
                    {"commit", "1.23457E+11", "into a number"},
                    {"version", "01.02.2003", "into a date"},
                    {"host", "TRUE", "into a truth value"},
                    {"reason", "#NAME?", "into an error"},
                    {"host", "node8", "a.csv:2, which is of the same run"},
                    {"status", "okay", "unknown status"},
                    {"impl", "", "empty"},
                    {"format", "2", "format 2"},
                    {"samples", "[1,2", "not valid JSON"},
                    {"samples", "[\"a\"]", "wrong kind"},
                    {"params", std::string(100, '['), "limit of 64"},
                    {"sass", "\x81", "not UTF-8"}};
  for (const auto& each : cases) {
    EXPECT_THAT(refusal(edited(3, each[0], each[1])),
                AllOf(HasSubstr("a.csv:3: column '" + each[0] + "': "), HasSubstr(each[2])));
  }
  EXPECT_THAT(refusal(edited(5, "mismatch_found", "")), HasSubstr(":5: column 'mismatch_found'"));
}

TEST(CsvReading, RefusesABrokenTable) {
  const std::string csv = csv_of(example());
  const std::string header = csv.substr(0, csv.find('\n') + 1);
  EXPECT_THAT(refusal(""), HasSubstr("a.csv holds no warpgauge results"));
  EXPECT_THAT(refusal(header), HasSubstr("a.csv holds no warpgauge results"));
  EXPECT_THAT(refusal("My results\n" + csv), HasSubstr(":1: the first row must name"));
  EXPECT_THAT(refusal(csv + "Total" + std::string(59, ',') + "4\n"),
              HasSubstr(":7: column 'impl'"));
  EXPECT_THAT(refusal(header + "\"a,b,c\"\n"), HasSubstr(":2: the row is all in one cell"));
  EXPECT_THAT(refusal(header + "a,\"b\"c\n"), HasSubstr(":2: column 2: the closing quote"));
  EXPECT_THAT(refusal(header + "a,\"b\n"), HasSubstr(":2: column 2: a quote is never closed"));
  EXPECT_THAT(refusal(csv.substr(0, csv.size() - 2) + ",\n"),
              HasSubstr(":5: column 77 has no name"));
  EXPECT_THAT(refusal(edited(1, "gflops", "x")), HasSubstr(":1: the column 'gflops' is missing"));
  EXPECT_THAT(refusal(edited(1, "case", "x")), HasSubstr(":1: the column 'case' is missing"));
  EXPECT_THAT(refusal(edited(1, "corner", "x")), HasSubstr(":1: the column 'corner' is missing"));
  EXPECT_THAT(refusal(edited(1, "dtype", "impl")),
              HasSubstr(":1: columns 2 and 3 both hold 'impl'"));
  EXPECT_THAT(refusal("benchmark,impl,status,format\na,b,new,2\n"), HasSubstr("in format 2"));
  EXPECT_THAT(refusal(header + std::string(30'000, ',') + "a"),
              HasSubstr("more cells than the limit"));
  const std::string half(kMaxTextBytes / 2, 'a');
  EXPECT_THAT(refusal(header + '"' + half + "\n" + half), HasSubstr("limit of 16 MiB"));
}

TEST(CsvReading, NoticesAFileThatWasCutShort) {
  ResultSet results = example();
  results.results.pop_back();
  const std::string csv = csv_of(results);
  const size_t last_line = csv.rfind('\n', csv.size() - 2) + 1;
  for (size_t size = last_line + 1; size < csv.rfind(','); ++size) {
    EXPECT_THAT(refusal(csv.substr(0, size)), HasSubstr("a.csv:4: "));
  }
  EXPECT_THAT(read(csv.substr(0, csv.size() - 4)).warnings,
              ::testing::Contains(HasSubstr("cut short")));
}

TEST(CsvReading, KeepsTheTextParametersOfAUsersRows) {
  Result timed = kernel_row("python", 12.5);
  timed.benchmark = "user/attention";
  timed.role = ImplRole::user;
  timed.params = {{"arguments", "2.0,fp32[16x4096],is_causal=True,mode='a b'"}};
  std::erase_if(timed.metrics, [](const auto& entry) { return !entry.first.ends_with("_us"); });
  Result unverified = timed;
  unverified.params = {{"arguments", "-1,\"=x\";1,000"}};
  unverified.status = Status::unverified;
  unverified.reason = "there is no reference";
  const ResultSet results = one_run({timed, unverified});
  const Table table = parse_csv(csv_of(results));
  EXPECT_EQ(json_of(read(saved(table))), json_of(results));
  EXPECT_EQ(json_of(read(saved(of_first_release(table), ";"))), json_of(results));
}

TEST(CsvReading, TextWithALeadingZeroIsNoNumber) {
  ResultSet results = example();
  results.runs[0].commit = "001234567890";
  EXPECT_EQ(csv_records(results).at(0).at("commit"), "'001234567890");
  EXPECT_EQ(read(csv_of(results)).runs.at(0).commit, "001234567890");
}

TEST(CsvReading, AddsAllRowsOrNone) {
  const TempDir folder;
  ResultSet results = example();
  error_from([&] { read_csv(folder.write("bad.csv", edited(5, "status", "?")), results); });
  EXPECT_EQ(json_of(results), json_of(example()));
  read_csv(folder.write("good.csv", csv_of(example())), results);
  EXPECT_EQ(results.results.size(), 8);
}

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  size_t below(size_t limit) { return engine_() % limit; }

  std::string text() {
    static const std::vector<std::string> pieces{
        "a", ",",    ";",  "\"",   "'",    "\n",      " ",   "=",        "-",   "@",    "|", "\\",
        "µ", "显存", "😀", "TRUE", "#N/A", "8.5E+10", "1,5", "1/2/2030", "007", "sep=", "{", "nan"};
    std::string text;
    for (size_t count = below(4); count > 0; --count) text += pieces[below(pieces.size())];
    return text;
  }

  double number() {
    const double digits = static_cast<double>(below(below(2) == 0 ? 100 : 1ULL << 53U)) - 20;
    return digits * std::pow(10.0, static_cast<double>(below(60)) - 40);
  }

  ResultSet results() {
    ResultSet set = one_run({});
    RunInfo& run = set.runs[0];
    for (std::string* field : {&run.started, &run.host, &run.commit, &run.device.name})
      *field = text();
    run.id = text() + "r";
    run.command = {text(), text()};
    for (int i = 0; i < 4; ++i) set.results.push_back(row(i < 3 ? run.id : "no such run"));
    return set;
  }

 private:
  Result row(const std::string& run) {
    Result row{.run = run,
               .benchmark = text() + "b",
               .impl = text() + "i",
               .params = {{"dtype", text()}, {text(), number()}, {"flag", below(2) == 0}},
               .settings = {{"seed", static_cast<int64_t>(engine_())}},
               .origins = {{text(), {text()}}},
               .status = static_cast<Status>(below(7)),
               .metrics = {{metric::kTime, number()}, {text() + "m", number()}},
               .samples = {number(), number()},
               .throttled_samples = {1},
               .throttle_reasons = {text()},
               .notes = {text() + "\t\x1b"}};
    for (std::string* field : {&row.size_class, &row.reason, &row.timing, &row.asked_timing,
                               &row.better, &row.axis, &row.finding, &row.sass}) {
      *field = text();
    }
    if (below(2) == 0)
      row.mismatch = {text(), static_cast<int64_t>(engine_()), number(), kInfinity, number()};
    return row;
  }

  std::mt19937_64 engine_;
};

TEST(CsvProperty, RandomRowsComeBackTheSame) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    const ResultSet results = Dice(seed).results();
    const std::string csv = csv_of(results);
    const ResultSet again = read(csv);
    ASSERT_EQ(json_of(again), json_of(results)) << "seed " << seed;
    ASSERT_EQ(csv_of(again), csv) << "seed " << seed;
    ASSERT_EQ(csv_of(read(saved(parse_csv(csv), ";", "\n"))), csv) << "seed " << seed;
  }
}

TEST(CsvProperty, AMutatedFileGivesEveryRowOrAUsageError) {
  const std::string original = csv_of(example());
  int refused = 0;
  for (unsigned seed = 0; seed < 1000; ++seed) {
    Dice dice(seed);
    std::string csv = original;
    for (size_t edits = 1 + dice.below(3); edits > 0; --edits) {
      const std::string put =
          dice.below(3) == 0 ? std::string(1, static_cast<char>(dice.below(256))) : dice.text();
      const size_t at = dice.below(csv.size());
      csv.replace(at, dice.below(4), put);
    }
    try {
      EXPECT_EQ(read(csv).results.size(), 4) << "seed " << seed;
    } catch (const Error& error) {
      ++refused;
      EXPECT_EQ(error.kind(), ErrorKind::usage) << "seed " << seed;
      EXPECT_THAT(error.what(), HasSubstr("a.csv:")) << "seed " << seed;
    }
  }
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, 1000);
}

}  // namespace
}  // namespace warpgauge::testing
