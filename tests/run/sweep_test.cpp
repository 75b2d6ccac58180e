// A sweep, and resuming one, with real worker processes.

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "core/fixtures.hpp"
#include "core/marks.hpp"
#include "core/results_file.hpp"
#include "core/text.hpp"
#include "run/fake_workers.hpp"
#include "run/interrupt.hpp"
#include "run/run_folder.hpp"
#include "run/sweep.hpp"

namespace warpgauge::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

/// Five mixes of DRAM, and the arithmetic of fp32.
constexpr size_t kCeilingRows = 6;

class Sweep : public Recovery {
 protected:
  Sweep() {
    options.gpu.info = {.name = "Fake", .uuid = "GPU-aaaa", .memory_bytes = 8'000'000'000};
    options.folder = dir.path();
    options.native_worker = worker();
    options.on_note = [this](const std::string& text) { notes.push_back(text); };
  }

  ResultSet sweep() {
    ResultSet outcome;
    run_sweep(make_plan(asked), options, outcome);
    return outcome;
  }

  /// Resumes with a sound worker, and returns what that was asked to measure.
  Words resume() {
    const auto before = std::ssize(logged("measure "));
    options.resume = true;
    options.native_worker = worker();
    sweep();
    const Words all = logged("measure ");
    return {all.begin() + before, all.end()};
  }

  [[nodiscard]] ResultSet saved() const {
    ResultSet results;
    read_results(dir.path(), results);
    return results;
  }

  [[nodiscard]] fs::path file() const { return dir.path() / kResultsFileName; }

  /// Sweeps in a child process, signals that when its worker hangs, and returns its wait status.
  int stop_when_hanging(int signal) {
    const pid_t child = fork();
    if (child == 0) {
      catch_interrupts();
      try {
        sweep();
      } catch (const Interrupted& interrupted) {
        _exit(128 + interrupted.signal);
      } catch (...) {
        _exit(1);
      }
      _exit(0);
    }
    int status = -1;
    if (child < 0) return status;
    EXPECT_TRUE(soon([&] { return !logged("hanging ").empty(); }));
    kill(child, signal);
    waitpid(child, &status, 0);
    return status;
  }

  Selection asked{.patterns = {"op/add"}, .shapes = {"1000000", "2", "3"}, .impls = {"cuda"}};
  SweepOptions options;
  Words notes;
};

TEST_F(Sweep, MeasuresCeilingsFirstAndScoresAgainstThem) {
  options.gpu.busy = true;
  sweep();
  const ResultSet results = saved();
  ASSERT_THAT(results.runs, SizeIs(1));
  EXPECT_EQ(results.runs[0].software.text("fake"), "1.0");
  ASSERT_THAT(results.results, SizeIs(kCeilingRows + 3));
  EXPECT_THAT(results.results, Each(AllOf(Field(&Result::run, results.runs[0].id),
                                          Field(&Result::notes, Contains(kBusyNote)))));
  const Result& first = results.results[kCeilingRows];
  EXPECT_EQ(first.size_class, "custom");
  EXPECT_NEAR(first.metrics.at(metric::kOfCeiling), 6, 1e-6);  // 6 MB at 1,000 GB/s, in 100 us.
}

TEST_F(Sweep, MeasuresNoCeilingsForAProfiler) {
  asked.profile = true;
  EXPECT_THAT(sweep().results, SizeIs(3));
}

TEST_F(Sweep, GoesOnAfterACrashAndAHang) {
  options.timeout_s = 1;
  options.native_worker = worker({"cuda@1000000=crash", "cuda@2=hang"});
  sweep();
  EXPECT_THAT(outcomes(saved().results), ElementsAre("cuda crashed", "cuda timeout", "cuda ok"));
  EXPECT_THAT(resume(), IsEmpty());
}

TEST_F(Sweep, GivesNativeResultsWithoutPython) {
  asked = {.patterns = {"op/add"}, .shapes = {"8"}, .impls = {"cuda,torch,triton"}};
  EXPECT_THAT(outcomes(sweep().results),
              ElementsAre("cuda ok", "torch unsupported", "triton unsupported"));
  EXPECT_THAT(notes, ElementsAre(AllOf(HasSubstr("torch, triton"), HasSubstr("pip install"))));
}

TEST_F(Sweep, GivesNativeResultsIfThePythonWorkerFails) {
  asked = {.patterns = {"op/add"}, .shapes = {"8"}, .impls = {"cuda,torch"}};
  options.python_worker = worker({"start=crash"});
  EXPECT_THAT(outcomes(sweep().results), ElementsAre("cuda ok", "torch unsupported"));
  EXPECT_THAT(notes, ElementsAre(HasSubstr("PyTorch did not start")));
}

TEST_F(Sweep, RunsEverythingInThePythonWorkerButThePeersThatItLacks) {
  asked = {.patterns = {"op/add"}, .shapes = {"8"}, .impls = {"cuda,torch,triton"}};
  options.python_worker = worker({"missing=triton"});
  EXPECT_THAT(outcomes(sweep().results), ElementsAre("cuda ok", "torch ok", "triton unsupported"));
  EXPECT_THAT(notes, ElementsAre("running without triton: it is not installed"));
  EXPECT_THAT(logged("started "), SizeIs(1));
}

TEST_F(Sweep, LeavesOutAnOptionalPeerThatIsMissingUnlessItIsAskedFor) {
  asked = {.patterns = {"op/softmax"}, .shapes = {"8"}};
  options.python_worker = worker({"missing=flashinfer,liger"});
  EXPECT_THAT(outcomes(sweep().results, "op/softmax"),
              ElementsAre("cuda ok", "torch ok", "torch_compile ok", "triton ok"));
  EXPECT_THAT(notes, IsEmpty());
  EXPECT_THAT(resume(), IsEmpty());
  EXPECT_THAT(saved().runs, SizeIs(1));

  asked.impls = {"liger"};
  EXPECT_THAT(outcomes(sweep().results, "op/softmax"), ElementsAre("liger unsupported"));
}

TEST_F(Sweep, ResumesWithTheValuesOfAListThatAreMissing) {
  asked = {.patterns = {"topk"}, .shapes = {"4x64"}, .impls = {"cuda"}, .assignments = {"k=2"}};
  sweep();
  asked.assignments = {"k=1,2,3"};
  EXPECT_THAT(resume(), ElementsAre(HasSubstr("k=1"), HasSubstr("k=3")));
  EXPECT_THAT(repeat_command(saved().results.back()), ::testing::EndsWith("--set k=3"));
}

class StoppedSweep : public Sweep, public ::testing::WithParamInterface<int> {};

TEST_P(StoppedSweep, KeepsFinishedRowsLeavesNoWorkerAndResumesWithTheRest) {
  options.native_worker = worker({"cuda@2=hang"});
  const int status = stop_when_hanging(GetParam());
  EXPECT_EQ(status,
            GetParam() == SIGKILL ? W_EXITCODE(0, SIGKILL) : W_EXITCODE(128 + GetParam(), 0));
  EXPECT_TRUE(soon([&] { return std::ranges::all_of(logged("started "), is_gone); }));
  EXPECT_THAT(saved().results, SizeIs(kCeilingRows + 1));

  EXPECT_THAT(resume(), ElementsAre("op/add fp16 2 cuda", "op/add fp16 3 cuda"));
  const ResultSet results = saved();
  EXPECT_THAT(results.runs, SizeIs(2));
  EXPECT_THAT(outcomes(results.results), ElementsAre("cuda ok", "cuda ok", "cuda ok"));
  EXPECT_TRUE(results.results.back().find_metric(metric::kOfCeiling));
}

INSTANTIATE_TEST_SUITE_P(By, StoppedSweep, ::testing::Values(SIGINT, SIGTERM, SIGKILL));

TEST_F(Sweep, CanBeResumedIfInterruptedWhileTheWorkerStarts) {
  options.run.command = {"warpgauge", "run", "add"};
  options.native_worker = worker({"start=hang"});
  stop_when_hanging(SIGINT);
  EXPECT_EQ(last_run_in(dir.path()).value_or(RunInfo{}).command, options.run.command);
  EXPECT_THAT(resume(), SizeIs(kCeilingRows + 3));
}

TEST_F(Sweep, MarksTheRowsThatAreScoredAgainstACeilingOfABusyGpu) {
  options.native_worker = worker({"busy_in=memory/dram"});
  EXPECT_TRUE(is_busy(sweep().results.back()));
}

TEST_F(Sweep, ResumingRedoesTheCeilingsOfABusyGpuAndTheRowsScoredAgainstThem) {
  asked.shapes = {"1000000"};
  options.native_worker = worker({"busy_in=memory/dram"});
  sweep();
  EXPECT_THAT(resume(), AllOf(Contains(HasSubstr("memory/dram")).Times(5),
                              Contains("op/add fp16 1000000 cuda")));
  EXPECT_THAT(notes, Contains(HasSubstr("busy GPU is measured again")));
  EXPECT_THAT(resume(), IsEmpty());
  const std::vector<Result> rows = sweep().results;
  EXPECT_THAT(rows, SizeIs(kCeilingRows + 1));
  EXPECT_TRUE(std::ranges::none_of(rows, is_busy));
}

TEST_F(Sweep, ResumingRedoesBusyRowsThatWereStoredWithoutFlags) {
  options.gpu.busy = true;
  sweep();
  std::string text = read_text_file(file());
  constexpr std::string_view kKey = R"("flags":)";
  ASSERT_THAT(text, HasSubstr(kKey));
  for (size_t at = text.find(kKey); at != std::string::npos; at = text.find(kKey))
    text.insert(at + 1, "unknown_");
  write_text_file(file(), text);
  options.gpu.busy = false;
  EXPECT_THAT(resume(), SizeIs(kCeilingRows + 3));
}

TEST_F(Sweep, ResumingOnAGpuThatIsStillBusyGoesOnWhereItStopped) {
  options.gpu.busy = true;
  sweep();
  EXPECT_THAT(resume(), IsEmpty());
  options.gpu.busy = false;
  EXPECT_THAT(resume(), SizeIs(kCeilingRows + 3));
}

TEST_F(Sweep, ResumingKeepsNothingOfAnotherBuild) {
  sweep();
  std::string text = read_text_file(file());
  constexpr std::string_view kKey = R"("commit":")";
  write_text_file(file(), text.insert(text.find(kKey) + kKey.size(), "other"));
  EXPECT_THAT(resume(), SizeIs(kCeilingRows + 3));
  EXPECT_THAT(notes, Contains(HasSubstr("another build")));
  EXPECT_THAT(resume(), IsEmpty());
}

TEST_F(Sweep, ResumingRedoesATornRow) {
  sweep();
  fs::resize_file(file(), fs::file_size(file()) - 20);
  EXPECT_THAT(resume(), ElementsAre("op/add fp16 3 cuda"));
  EXPECT_THAT(saved().warnings, IsEmpty());
  EXPECT_THAT(saved().results, SizeIs(kCeilingRows + 3));
}

TEST_F(Sweep, ResumingAFinishedRunStartsNoWorkerAndGivesItsRows) {
  sweep();
  options.resume = true;
  EXPECT_THAT(sweep().results, SizeIs(kCeilingRows + 3));
  EXPECT_THAT(logged("started "), SizeIs(1));
}

TEST_F(Sweep, ResumingTellsSettingsAndTimingModesApart) {
  sweep();
  asked.timing = "cold";
  EXPECT_THAT(resume(), SizeIs(3));
  asked.assignments = {"budget_ms=30,pdl=off"};
  EXPECT_THAT(resume(), SizeIs(3));
  EXPECT_THAT(resume(), IsEmpty());
}

TEST_F(Sweep, ResumingNeedsTheSameGpu) {
  sweep();
  options.gpu.info.uuid = "GPU-bbbb";
  EXPECT_THAT(error_from([&] { resume(); }),
              AllOf(HasSubstr("same GPU"), HasSubstr("GPU-aaaa"), HasSubstr("GPU-bbbb")));
}

TEST_F(Sweep, AFullDiskIsAClearErrorThatKeepsWholeRows) {
  sweep();
  const size_t whole_bytes = fs::file_size(file());
  fs::remove(file());
  std::string message;
  {
    const FileSizeLimit limit(whole_bytes - 100);
    message = error_from([&] { sweep(); }, ErrorKind::failed);
  }
  EXPECT_THAT(message, AllOf(HasSubstr("cannot write"), EndsWith("are kept")));
  EXPECT_THAT(saved().warnings, IsEmpty());
  EXPECT_THAT(resume(), ElementsAre("op/add fp16 3 cuda"));
}

TEST_F(Sweep, AFolderThatCannotBeMadeIsRefusedBeforeAnyWork) {
  options.folder = dir.write("file", "") / "out";
  EXPECT_THAT(error_from([&] { sweep(); }), HasSubstr("cannot create the folder"));
}

class ProbeSweep : public Sweep {
 protected:
  ProbeSweep() {
    asked = {.patterns = {"memory/sector,memory/latency"}, .assignments = {"hint=cg"}};
  }

  /// Cuts the file in the middle of a row, with `count` whole ones lost after it.
  void tear_before_last(int count) const {
    const std::string text = read_text_file(file());
    size_t end = text.size() - 1;
    for (int i = 0; i < count; ++i) end = text.rfind('\n', end - 1);
    fs::resize_file(file(), end - 20);
  }

  /// The rows that the sweep shows.
  Words shown() {
    Words found;
    for (const Result& row : sweep().results) found.push_back(to_string(row.params));
    return found;
  }

  Words every_row{"point=0",         "point=1",         "point=2",
                  "hint=cg point=0", "hint=cg point=1", "hint=cg point=2"};
};

TEST_F(ProbeSweep, GivesManyRowsForACaseAndNeedsNoCeilings) {
  EXPECT_EQ(shown(), every_row);
  EXPECT_THAT(saved().results, Each(Field(&Result::timing, "")));
  asked.timing = "cold";
  EXPECT_THAT(resume(), IsEmpty());
  EXPECT_EQ(shown(), every_row);
  asked.assignments.emplace_back("samples=9");
  EXPECT_THAT(resume(), SizeIs(2));
}

TEST_F(ProbeSweep, ResumingRedoesAllOfAProbeThatWasPartlyWritten) {
  sweep();
  tear_before_last(0);
  EXPECT_THAT(resume(), ElementsAre("memory/latency hint=cg cuda"));
  tear_before_last(1);  // Two rows of one attempt and one of the next are not the three of a case.
  EXPECT_THAT(resume(), ElementsAre("memory/latency hint=cg cuda"));
  EXPECT_THAT(resume(), IsEmpty());
  EXPECT_EQ(shown(), every_row);
}

TEST_F(ProbeSweep, ACrashOrAShortAnswerIsOneRowThatResumingKeeps) {
  for (const char* misdeed : {"own=crash", "lose_a_row"}) {
    fs::remove(file());
    options.native_worker = worker({misdeed});
    EXPECT_THAT(sweep().results, AllOf(SizeIs(2), Each(Field(&Result::status, Status::crashed))));
    EXPECT_THAT(resume(), IsEmpty()) << misdeed;
  }
}

}  // namespace
}  // namespace warpgauge::testing
