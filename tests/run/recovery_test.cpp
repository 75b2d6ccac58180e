// The supervisor and precompilation, with workers that crash or hang.

#include "run/fake_workers.hpp"
#include "run/precompile.hpp"

namespace warpgauge::testing {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

TEST_F(Recovery, OneWorkerServesEveryRequestAndEndsByItself) {
  Supervisor supervisor(setup({}));
  EXPECT_EQ(supervisor.ready().software.text("fake"), "1.0");
  EXPECT_THAT(outcomes(supervisor.measure(request_for({"a", "b"}))), ElementsAre("a ok", "b ok"));
  EXPECT_THAT(outcomes(supervisor.measure(request_for({"c"}))), ElementsAre("c ok"));
  supervisor.finish();
  EXPECT_THAT(logged("started "), SizeIs(1));
  EXPECT_THAT(logged("ended by itself"), SizeIs(1));
}

TEST_F(Recovery, WhateverTakesAWorkerDownCostsOneRow) {
  for (const auto& [misdeed, reason] : std::map<std::string, std::string>{
           {"crash", "killed by signal 11"},
           {"exit", "exited with code 7; its output is in worker.log"},
           {"fail", "an illegal address"},
           {"garbage", "answer is damaged"},
           {"ready", "answer is damaged"},
           {"no_rows", "answer is damaged"}}) {
    SCOPED_TRACE(misdeed);
    const auto rows = Supervisor(setup({"b=" + misdeed})).measure(request_for({"a", "b", "c"}));
    ASSERT_THAT(outcomes(rows), ElementsAre("a ok", "b crashed", "c ok"));
    EXPECT_THAT(rows[1].reason, HasSubstr(reason));
    EXPECT_THAT(rows[1].metrics, IsEmpty());
  }
}

TEST_F(Recovery, AHangCostsOneRowAndTheWorkersChildrenDieWithIt) {
  Supervisor supervisor(setup({"a=hang_with_child", "c=crash"}, 1));
  const auto rows = supervisor.measure(request_for({"a", "b", "c"}));
  ASSERT_THAT(outcomes(rows), ElementsAre("a timeout", "b ok", "c crashed"));
  EXPECT_EQ(rows[0].reason, "no answer in 1 s; --timeout sets the limit");
  EXPECT_THAT(logged("hanging "), SizeIs(2));
}

// A step of a long soak lasts longer than a check waits for a silent GPU.
TEST_F(Recovery, WorkThatShowsProgressMayOutlastTheTimeout) {
  Supervisor supervisor(setup({}, 1));
  supervisor.ready();
  const Stopwatch stopwatch;
  const auto rows = supervisor.measure({"health/tensor", {{"load_ms", int64_t{2000}}}, {"cuda"}});
  EXPECT_GE(stopwatch.elapsed_ms(), 2000);
  EXPECT_THAT(rows, AllOf(SizeIs(3), Each(Field(&Result::status, Status::ok))));
}

TEST_F(Recovery, ACrashOutsideAnyImplementationCostsTheCase) {
  EXPECT_THAT(outcomes(Supervisor(setup({"own=crash"})).measure(request_for({"a", "b"}))),
              ElementsAre("a crashed", "b crashed"));
  EXPECT_THAT(logged("started "), SizeIs(1));
}

TEST_F(Recovery, AWorkerThatCannotStartIsAnErrorOfItsKind) {
  const auto failure = [](const WorkerSetup& how, ErrorKind kind) {
    return error_from([&] { Supervisor(how).ready(); }, kind);
  };
  EXPECT_EQ(failure(setup({"start=no_gpu"}), ErrorKind::no_gpu), "GPU 0 cannot be used");
  EXPECT_THAT(failure(setup({"start=exit"}), ErrorKind::failed), HasSubstr("code 7"));
  EXPECT_THAT(failure({{dir.path() / "absent"}, dir.path() / "worker.log", 1}, ErrorKind::failed),
              HasSubstr("code 127"));
}

class Precompile : public Recovery {
 protected:
  /// The last count of finished rehearsals.
  size_t rehearse_six(const WorkerSetup& how) {
    std::vector<Request> requests;
    for (int64_t width = 1; width <= 6; ++width) requests.push_back(request_for({"triton"}, width));
    size_t last = 0;
    precompile(how, 3, requests, [&](size_t done) { last = done; });
    EXPECT_TRUE(std::ranges::all_of(logged("started "), is_gone));
    return last;
  }
};

TEST_F(Precompile, RehearsesEachRequestOnce) {
  EXPECT_EQ(rehearse_six(setup({})), 6);
  EXPECT_THAT(logged("started "), SizeIs(3));
  EXPECT_THAT(logged("rehearse "), SizeIs(6));
  EXPECT_THAT(logged("measure "), IsEmpty());
}

TEST_F(Precompile, GoesOnPastACrashAndAHang) {
  EXPECT_EQ(rehearse_six(setup({"triton@1=crash", "triton@2=hang"}, 1)), 4);
  EXPECT_THAT(logged("rehearse "), SizeIs(6));
}

TEST_F(Precompile, EndsIfNoWorkerStarts) { EXPECT_EQ(rehearse_six(setup({"start=exit"})), 0); }

TEST_F(Precompile, IsLeftOutForFewCompilationsOrASmallCard) {
  EXPECT_EQ(compile_worker_count(5, 80'000'000'000), 0);
  EXPECT_EQ(compile_worker_count(1000, 8'000'000'000), 0);
  EXPECT_LE(compile_worker_count(1000, 800'000'000'000), 16);
}

}  // namespace
}  // namespace warpgauge::testing
