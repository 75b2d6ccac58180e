#include "core/results_file.hpp"

#include <cmath>
#include <filesystem>
#include <limits>
#include <string>
#include <vector>

#include "core/fixtures.hpp"
#include "core/json.hpp"
#include "support/helpers.hpp"

namespace warpgauge {
namespace {

namespace fs = std::filesystem;

using ::testing::ElementsAre;
using ::testing::EndsWith;
using testing::error_from;
using testing::FileSizeLimit;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using testing::TempDir;
using testing::utf16;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Result row(const std::string& impl) {
  return {.run = "r1", .benchmark = "op/add", .impl = impl, .metrics = {{"time_us", 1.5}}};
}

std::string line(const std::string& impl) { return dump_json(to_json(row(impl))) + "\n"; }

ResultSet read(const fs::path& path) {
  ResultSet set;
  read_results(path, set);
  return set;
}

std::vector<std::string> impls(const ResultSet& set) {
  std::vector<std::string> names(set.results.size());
  std::ranges::transform(set.results, names.begin(), &Result::impl);
  return names;
}

Result round_trip(const Result& result) {
  const TempDir dir;
  ResultsWriter(dir.path()).append(std::vector{result});
  return read(dir.path()).results.at(0);
}

std::string error_reading(const std::string& text) {
  const TempDir dir;
  return error_from([&] { read(dir.write("f", text)); });
}

TEST(Rows, ARunKeepsEveryField) {
  const DeviceInfo device{.index = 3,
                          .name = "Card",
                          .uuid = "GPU-1",
                          .arch = "sm_90",
                          .sms = 132,
                          .memory_bytes = 85'000'000'000,
                          .l2_bytes = 52'428'800,
                          .max_clock_mhz = 1980,
                          .memory_clock_mhz = 2619.5,
                          .memory_bus_bits = 5120};
  const RunInfo run{.id = "r1",
                    .started = "2025-01-02T03:04:05Z",
                    .command = {"warpgauge", "run", "a \"b\"\n"},
                    .version = "1.2.3",
                    .commit = "abc",
                    .host = "node7",
                    .device = device,
                    .software = {{"driver", "580.1"}}};
  const TempDir dir;
  ResultsWriter(dir.path() / "new/folder").append(run);
  const auto fields = [](const RunInfo& r) {
    const DeviceInfo& d = r.device;
    return std::tuple(r.id, r.started, r.command, r.version, r.commit, r.host, r.software.key(),
                      d.index, d.name, d.uuid, d.arch, d.sms, d.memory_bytes, d.l2_bytes,
                      d.max_clock_mhz, d.memory_clock_mhz, d.memory_bus_bits);
  };
  EXPECT_EQ(fields(read(dir.path() / "new/folder").runs.at(0)), fields(run));
}

TEST(Rows, AResultKeepsEveryField) {
  const Result result{.run = "r1",
                      .benchmark = "op/topk",
                      .impl = "cuda",
                      .params = {{"dtype", "bf16"},
                                 {"shape", Shape{2, 5'000'000'000}},
                                 {"k", int64_t{50}},
                                 {"scale", 2.0},
                                 {"sorted", true}},
                      .settings = {{"rtol", 1e-3}},
                      .size_class = "model",
                      .origins = {{.model = "tiny", .dims = {"tokens", "vocab"}}},
                      .status = Status::unverified,
                      .reason = "no disassembler",
                      .timing = "host",
                      .asked_timing = "steady",
                      .metrics = {{"time_us", 0.1 + 0.2}, {"gflops", 1e300}},
                      .primary = "time_us",
                      .better = "lower",
                      .samples = {1.0 / 3, 2},
                      .throttled_samples = {1},
                      .throttle_reasons = {"power"},
                      .notes = {"caf\u00e9"}};
  const auto fields = [](const Result& r) {
    return std::tuple(r.run, r.benchmark, r.impl, r.settings.key(), r.size_class, r.status,
                      r.reason, r.timing, r.asked_timing, r.metrics, r.primary, r.better, r.samples,
                      r.throttled_samples, r.throttle_reasons, r.notes);
  };
  const Result back = round_trip(result);
  EXPECT_EQ(fields(back), fields(result));
  EXPECT_TRUE(std::ranges::equal(back.params, result.params));
  EXPECT_TRUE(back.origins == result.origins);
  EXPECT_FALSE(back.mismatch.has_value());
  EXPECT_FALSE(back.whole.has_value());
  EXPECT_EQ(back.find_metric("gflops"), 1e300);
  EXPECT_EQ(back.find_metric("energy_j"), std::nullopt);
}

TEST(Rows, OfAProbeKeepTheirCaseAxisFindingAndMachineCode) {
  Result result = row("cuda");
  result.axis = "size_bytes";
  result.finding = "L1: 32 cycles";
  result.sass = "16 LDG.E.64";
  result.whole = {{{"hint", "ca"}}, 125};
  EXPECT_THAT(dump_json(to_json(result)),
              HasSubstr(R"("axis":"size_bytes","finding":"L1: 32 cycles","sass":"16 LDG.E.64",)"
                        R"("case":{"params":{"hint":"ca"},"rows":125},)"));
  EXPECT_EQ(to_json(round_trip(result)), to_json(result));
  result.whole = {{}, 1};
  EXPECT_EQ(round_trip(result).whole.value_or(WholeCase{}).rows, 1);
}

TEST(Rows, OfAProbeAreRefusedByTheKeyThatIsOfTheWrongKind) {
  const std::string start = R"({"type":"result","benchmark":"a/b","impl":"cuda","status":"ok",)";
  EXPECT_THAT(error_reading(start + "\"case\":3}\n"), HasSubstr("key 'case'"));
  EXPECT_THAT(error_reading(start + "\"case\":{\"rows\":\"3\"}}\n"), HasSubstr("key 'rows'"));
  EXPECT_THAT(error_reading(start + "\"sass\":[]}\n"), HasSubstr("key 'sass'"));
  for (const std::string member : {R"("case":{"rows":1e308})", R"("throttled_samples":[0,0.5])"})
    EXPECT_THAT(error_reading(start + member + "}\n"), HasSubstr("must be a whole number"));
}

TEST(Rows, UseTheDocumentedNames) {
  EXPECT_EQ(line("cuda"),
            R"({"type":"result","run":"r1","benchmark":"op/add","impl":"cuda","params":{},)"
            R"("status":"ok","metrics":{"time_us":1.5},"samples":[],"notes":[],)"
            R"("kind":"kernel","role":"ours","flags":[]})"
            "\n");
  for (const std::string name : {"ok", "unverified", "unsupported", "out_of_memory"}) {
    EXPECT_EQ(to_string(parse_status(name)), name);
    EXPECT_FALSE(is_failure(parse_status(name))) << name;
  }
  for (const std::string name : {"wrong", "timeout", "crashed"}) {
    EXPECT_EQ(to_string(parse_status(name)), name);
    EXPECT_TRUE(is_failure(parse_status(name))) << name;
  }
}

TEST(Rows, AMismatchKeepsNumbersThatJsonLacks) {
  Result result = row("cuda");
  result.mismatch = {.tensor = "y",
                     .index = 5'000'000'000,
                     .expected = -kInfinity,
                     .found = std::nan(""),
                     .max_error = kInfinity};
  const Mismatch back = round_trip(result).mismatch.value_or(Mismatch{});
  EXPECT_EQ(back.tensor, "y");
  EXPECT_EQ(back.index, 5'000'000'000);
  EXPECT_EQ(back.expected, -kInfinity);
  EXPECT_TRUE(std::isnan(back.found));
  EXPECT_EQ(back.max_error, kInfinity);
}

TEST(Rows, LeaveOutMeasurementsThatAreNotFinite) {
  Result result = row("cuda");
  result.metrics["gflops"] = kInfinity;
  result.samples = {1, kInfinity, 3, std::nan(""), 5};
  result.throttled_samples = {1, 4};
  const Result back = round_trip(result);
  EXPECT_EQ(back.metrics, row("cuda").metrics);
  EXPECT_THAT(back.samples, ElementsAre(1, 3, 5));
  EXPECT_THAT(back.throttled_samples, ElementsAre(2));
}

TEST(Reading, IgnoresUnknownKeysAndRowTypes) {
  const TempDir dir;
  const ResultSet set = read(dir.write("f", R"({"type":"run","format":1,"id":"r1","rack":{"a":[1]}}
{"type":"weather","sunny":true}
{"type":"result","benchmark":"op/add","impl":"cuda","status":"ok","new":1,"params":{"a":[0.5]}}
)"));
  EXPECT_EQ(set.runs.at(0).id, "r1");
  EXPECT_THAT(impls(set), ElementsAre("cuda"));
  EXPECT_EQ(set.results.at(0).params.text("a"), "[0.5]");
  EXPECT_THAT(set.warnings, IsEmpty());
}

TEST(Reading, TakesMarksBlankLinesAndCrlf) {
  const TempDir dir;
  const std::string mark = "\xef\xbb\xbf";
  const std::string text =
      mark + line("a") + " \r\n" + mark + dump_json(to_json(row("b"))) + "\r\n";
  EXPECT_THAT(impls(read(dir.write("f", text))), ElementsAre("a", "b"));
}

TEST(Reading, SkipsALastLineTornAnywhere) {
  const TempDir dir;
  const std::string last = line("caf\u00e9");
  for (size_t kept = 1; kept + 1 < last.size(); ++kept) {
    const ResultSet set = read(dir.write("f", line("a") + last.substr(0, kept)));
    EXPECT_THAT(impls(set), ElementsAre("a")) << kept;
    EXPECT_THAT(set.warnings,
                ElementsAre(EndsWith("f:2: skipped the last line, which was cut short")));
  }
}

TEST(Reading, NamesAnyOtherBadLine) {
  EXPECT_THAT(error_reading(line("a") + "{\"type\":\n" + line("b")),
              HasSubstr("f:2: not valid JSON"));
  EXPECT_THAT(error_reading(line("a") + "Killed\n"), HasSubstr("f:2: not valid JSON"));
  EXPECT_THAT(error_reading("\n[1]\n"), EndsWith("f:2: a row must be a JSON object"));
  EXPECT_THAT(error_reading(""), EndsWith("f holds no warpgauge results"));
}

TEST(Reading, NamesABadKey) {
  const auto error_with = [](const std::string& keys) {
    return error_reading(R"({"type":"result","benchmark":"op/add","impl":"cuda")" + keys + "}");
  };
  EXPECT_THAT(error_with(""), EndsWith("f:1: key 'status' is missing"));
  EXPECT_THAT(error_with(R"(,"status":"wrnog")"), EndsWith("did you mean 'wrong'?"));
  EXPECT_THAT(error_with(R"(,"status":"ok","samples":["a"])"), HasSubstr("key 'samples'"));
  EXPECT_THAT(error_with(R"(,"status":"ok","params":3)"), HasSubstr("key 'params'"));
  EXPECT_THAT(error_with(R"(,"status":"ok","metrics":[])"), HasSubstr("key 'metrics'"));
  EXPECT_THAT(error_with(R"(,"status":"ok","metrics":{"time_us":"1"})"), HasSubstr("'time_us'"));
}

TEST(Reading, RefusesANewerFormatByName) {
  EXPECT_THAT(error_reading(R"({"type":"run","format":2,"version":[2,0]})"),
              HasSubstr("in format 2, and this warpgauge reads up to format 1"));
}

TEST(Reading, TakesAFolderOfRunsInOrder) {
  const TempDir dir;
  EXPECT_THAT(error_from([&] { read(dir.path()); }), EndsWith("holds no results.jsonl"));
  for (const char* name : {"b", "c", "a"}) {
    ResultsWriter(dir.path() / name).append(std::vector{row(name)});
  }
  const ResultsWriter killed_as_it_started(dir.path() / "d");
  const fs::path killed_in_its_first_row = dir.write("e/results.jsonl", R"({"type":"ru)");
  EXPECT_THAT(impls(read(dir.path())), ElementsAre("a", "b", "c"));
  EXPECT_THAT(read(dir.path()).warnings,
              ElementsAre(EndsWith("d/results.jsonl: skipped, as it holds no whole row"),
                          HasSubstr(killed_in_its_first_row.string())));
}

TEST(Writing, DropsATornLineAndKeepsAWholeOne) {
  const std::string whole = line("a") + line("b");
  const std::string unended = whole.substr(0, whole.size() - 1);
  const std::string zeros(40, '\0');
  for (const std::string& before : {whole, unended, whole + R"({"type":"res)", whole + "{\"ty\n",
                                    whole + zeros, unended + zeros}) {
    const TempDir dir;
    const fs::path path = dir.write(kResultsFileName, before);
    ResultsWriter(dir.path()).append(std::vector{row("c")});
    // Zeros that start inside a line mean that its end never reached the disk.
    const std::string kept = before == unended + zeros ? line("a") : whole;
    EXPECT_EQ(read_text_file(path), kept + line("c"));
  }
}

TEST(Writing, DropsATornFirstLine) {
  for (const char* before : {"{\"ty", "\xef\xbb\xbf{\"ty"}) {
    const TempDir dir;
    ResultsWriter(dir.write(kResultsFileName, before).parent_path()).append(std::vector{row("a")});
    EXPECT_THAT(impls(read(dir.path())), ElementsAre("a"));
  }
}

TEST(Writing, RefusesToMixEncodings) {
  const TempDir dir;
  const fs::path path = dir.write(kResultsFileName, utf16(u"{}\n"));
  EXPECT_THAT(error_from([&] { return ResultsWriter(dir.path()); }), HasSubstr("saved as UTF-16"));
  EXPECT_EQ(read_text_file(path), "{}\n");
}

TEST(Writing, AllowsOneWriterAtATime) {
  const TempDir dir;
  {
    ResultsWriter first(dir.path());
    EXPECT_THAT(error_from([&] { return ResultsWriter(dir.path()); }),
                HasSubstr("another run is writing"));
    first.append(std::vector{row("a")});
    EXPECT_THAT(impls(read(dir.path())), ElementsAre("a"));
  }
  ResultsWriter(dir.path()).append(std::vector{row("b")});
  EXPECT_THAT(impls(read(dir.path())), ElementsAre("a", "b"));
}

TEST(Writing, AFullDiskLeavesWholeRows) {
  const TempDir dir;
  ResultsWriter writer(dir.path());
  writer.append(std::vector{row("a")});
  const auto overfill = [&] {
    const FileSizeLimit limit(2 * line("a").size() + 10);
    writer.append(std::vector{row("b"), row("c")});
  };
  EXPECT_THAT(error_from(overfill, ErrorKind::failed),
              EndsWith("File too large; the rows before this one are kept"));
  EXPECT_EQ(read_text_file(writer.path()), line("a"));
  writer.append(std::vector{row("d")});
  EXPECT_EQ(read_text_file(writer.path()), line("a") + line("d"));
}

TEST(Writing, AnUnwritableFolderIsNamed) {
  const TempDir dir;
  const fs::path folder = dir.write("file", "") / "out";
  EXPECT_EQ(error_from([&] { return ResultsWriter(folder); }),
            "cannot create the folder '" + folder.string() + "': Not a directory");
}

TEST(RepeatCommand, GivesTheCaseAndItsSettings) {
  Result result = row("cuda");
  result.params = {{"dtype", "fp16"}, {"shape", Shape{16, 4096}}};
  result.timing = "steady";
  const std::string start = "warpgauge run op/add --impl cuda --dtype fp16 --shape 16x4096";
  EXPECT_EQ(repeat_command(result), start);
  result.params.set("eps", 1e-6);
  result.settings = {{"seed", int64_t{7}}, {"pdl", false}, {"energy", true}, {"profile", false}};
  result.timing = "cold";
  EXPECT_EQ(repeat_command(result),
            start + " --seed 7 --energy --set eps=1e-06,pdl=off --timing cold");
}

TEST(RepeatCommand, GivesOnePointOfAProbeOrTheWholeCurveOfAFinding) {
  Result result{.benchmark = "memory/latency",
                .impl = "cuda",
                .params = {{"hint", "ca"}, {"size_bytes", int64_t{16'384}}},
                .settings = {{"samples", int64_t{9}}}};
  const std::string start = "warpgauge run memory/latency --impl cuda";
  EXPECT_EQ(repeat_command(result), start + " --set hint=ca,size_bytes=16384,samples=9");
  result.params = {{"hint", "ca"}, {kFindingParameter, "l1"}};
  EXPECT_EQ(repeat_command(result), start + " --set hint=ca,samples=9");
  result.params = {{kFindingParameter, "l1"}};
  result.settings = {};
  EXPECT_EQ(repeat_command(result), start);
}

TEST(RepeatCommand, QuotesForTheShell) {
  Result result = row("my kernel");
  result.params = {{"mode", "$(id)"}};
  EXPECT_EQ(repeat_command(result), "warpgauge run op/add --impl 'my kernel' --set 'mode=$(id)'");
}

}  // namespace
}  // namespace warpgauge
