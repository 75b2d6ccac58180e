// What keeps the gate from passing besides a plainly slower row, and which rows are repeats.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/ceiling_rows.hpp"
#include "core/marks.hpp"
#include "verdict/compare/compared.hpp"

namespace warpgauge::testing {
namespace {

using report::Gate;
using report::Outcome;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

const report::CompareRules kLenient{.limit = 0.05, .allow_missing = true};

struct MadeUpRun {
  std::vector<Result> rows;
  std::string commit = "abc123";
  std::string uuid = "GPU-0000";
  std::string model = example_run().device.name;
  std::string driver = "1.2";
};

/// Each starts a second after the one before.
ResultSet runs(const std::vector<MadeUpRun>& made_up) {
  ResultSet results;
  for (const MadeUpRun& each : made_up) {
    const std::string number = std::to_string(results.runs.size());
    RunInfo& run = results.runs.emplace_back(example_run("run" + number));
    run.started = "2030-01-02T03:04:0" + number + "Z";
    run.commit = each.commit;
    run.device.uuid = each.uuid;
    run.device.name = each.model;
    run.software.set("driver", each.driver);
    for (const Result& row : each.rows) results.results.emplace_back(row).run = run.id;
  }
  return results;
}

Result busy(Result row) {
  mark_busy(row);
  return row;
}

Result with_samples(const std::vector<double>& samples) {
  Result row = timed(estimate(samples).median);
  row.samples = samples;
  return row;
}

Gate gate_against(const ResultSet& b) { return Compared(one_run({timed(100)}), b).changes.gate; }

TEST(MissingRows, FailUnlessTheyAreAllowed) {
  const ResultSet whole = one_run({timed(100), timed(100, 32)});
  const Compared strict(whole, one_run({timed(100)}));
  EXPECT_EQ(strict.changes.gate, Gate::failed);
  EXPECT_EQ(describe_gate(strict.changes),
            "Failed: 1 regression (1 missing from B, which --allow-missing allows).");
  EXPECT_THAT(strict.screen(), AllOf(HasSubstr("Missing from B"), HasSubstr("32x4096")));
  EXPECT_EQ(Compared(whole, one_run({timed(100)}), kLenient).changes.gate, Gate::passed);
  EXPECT_EQ(Compared(whole, one_run({timed(100)}), {}).changes.regressions(), 0);
  EXPECT_EQ(Compared(one_run({timed(100)}), whole).changes.gate, Gate::passed);
}

TEST(MissingRows, AreNotMadeUpForByAnOlderCommit) {
  const ResultSet a = one_run({timed(100), timed(100, 32)});
  const ResultSet b = runs({{{timed(100), timed(100, 32)}, "old"}, {{timed(100)}, "new"}});
  const Compared both(a, b);
  EXPECT_EQ(both.changes.gate, Gate::failed);
  EXPECT_THAT(notes_on(both.changes.rows.at(1)), ElementsAre("B has it only from an older build"));
  EXPECT_EQ(Compared(a, b, kLenient).changes.gate, Gate::passed);
}

TEST(MissingRows, AreNotMadeUpForByARunBeforeAnEdit) {
  const ResultSet a = one_run({timed(100), timed(100, 32)});
  ResultSet b = runs({{{timed(100), timed(100, 32)}, "new-dirty"}, {{timed(100)}, "new-dirty"}});
  EXPECT_EQ(Compared(a, b).changes.gate, Gate::failed);
  // Another selection, or the rest of the same one, was never meant to have the row.
  b.runs[1].command.emplace_back("--resume");
  EXPECT_EQ(Compared(a, b).changes.gate, Gate::passed);
  b.runs[0].command = b.runs[1].command;
  EXPECT_EQ(Compared(a, b).changes.gate, Gate::passed);
}

TEST(UnverifiedRows, AreCountedAndFailIfTheCardCannotBeThatFast) {
  Result row = timed(10);
  row.status = Status::unverified;
  EXPECT_EQ(describe_gate(pair_of(timed(100), row).changes),
            "Passed: no regression of 5% in 1 row. Not judged: the answer of 1 row that only A "
            "verified.");
  row.flags = {RowFlag::above_limit};
  EXPECT_EQ(pair_of(timed(100), row).changes.gate, Gate::failed);
  EXPECT_EQ(pair_of(row, row).changes.gate, Gate::passed);
  row.status = Status::ok;
  EXPECT_EQ(pair_of(timed(100), row).changes.gate, Gate::passed);
}

TEST(BusyRows, AreKnownByTheirFlagAndNotByANote) {
  Result slow = timed(200);
  slow.notes = {kBusyNote};
  EXPECT_EQ(pair_of(timed(100), slow).changes.gate, Gate::failed);
  slow.notes.clear();
  slow.flags = {RowFlag::busy};
  const Compared both = pair_of(timed(100), slow);
  EXPECT_EQ(both.changes.gate, Gate::not_judged);
  EXPECT_THAT(notes_on(both.first()), ElementsAre("the GPU was busy in B"));
}

Result of_probe(Result row) {
  row.benchmark = "memory/tlb";
  row.whole = WholeCase{{}, 2};
  return row;
}

Result crashed_probe() {
  return {.run = "r1", .benchmark = "memory/tlb", .impl = "cuda", .status = Status::crashed};
}

TEST(MissingRows, AreAProbesPointsAndNotWhatItInfers) {
  const Result point = of_probe(timed(100));
  const Result finding = of_probe({.run = "r1",
                                   .impl = "cuda",
                                   .params = {{kFindingParameter, "tlb_2"}},
                                   .finding = "a second level"});
  EXPECT_EQ(Compared(one_run({point, finding}), one_run({point})).changes.gate, Gate::passed);
  EXPECT_EQ(Compared(one_run({timed(1), crashed_probe()}), one_run({timed(1), point})).changes.gate,
            Gate::passed);
  EXPECT_EQ(Compared(one_run({point, of_probe(timed(100, 2))}), one_run({point})).changes.gate,
            Gate::failed);
  EXPECT_EQ(Compared(one_run({timed(1), finding}), one_run({timed(1)})).changes.gate, Gate::failed);
}

TEST(MissingRows, IncludeOneThatLostItsMetric) {
  Result hollow = timed(100);
  hollow.metrics.clear();
  hollow.samples.clear();
  EXPECT_EQ(gate_against(one_run({hollow})), Gate::failed);
}

TEST(TheMedian, IsNotSavedByOneSampleOfEitherSide) {
  for (const double time : {108.0, 300.0}) {
    const Compared both = pair_of(timed(100), with_samples({time, time, time, time, 100}));
    EXPECT_EQ(both.first().outcome, Outcome::slower) << time;
    EXPECT_EQ(both.changes.gate, Gate::failed) << time;
    EXPECT_TRUE(pair_of(with_samples({100, 100, 100, 100, time}), timed(time)).first().regression);
  }
}

TEST(TheMedian, IsNotSavedByWideScatterOrFewSamples) {
  for (const std::vector<double>& samples : std::vector<std::vector<double>>{
           {90, 100, 300, 450, 600}, {100, 300, 300}, {110, 110}, {110}}) {
    EXPECT_EQ(gate_against(one_run({with_samples(samples)})), Gate::failed) << samples.size();
  }
  Result unsampled = timed(300);
  unsampled.samples.clear();
  EXPECT_EQ(gate_against(one_run({unsampled})), Gate::failed);
}

TEST(TheMedian, MayMoveWithinTheScatterOfItsSamples) {
  const Compared both =
      pair_of(with_samples({92, 96, 100, 105, 109}), with_samples({97, 102, 106, 108, 110}));
  EXPECT_TRUE(both.first().within_spread);
  EXPECT_EQ(both.changes.gate, Gate::passed);
}

TEST(TheMedian, IsNotSavedByOneGoodRunWithManySamples) {
  Result good = timed(100);
  good.samples.resize(500, 100);
  EXPECT_EQ(gate_against(runs({{{timed(300)}}, {{good}}, {{timed(300)}}})), Gate::failed);
}

TEST(TheMedian, MayMoveAsFarAsTheBaselinesRunsDo) {
  const ResultSet a = runs({{{timed(100)}}, {{timed(140)}}, {{timed(101)}}});
  EXPECT_EQ(Compared(a, one_run({timed(135)})).changes.gate, Gate::passed);
  EXPECT_EQ(Compared(a, one_run({timed(150)})).changes.gate, Gate::failed);
}

TEST(BusyRows, AreNotJudgedOnEitherSide) {
  for (const auto& [a, b] : {std::pair{busy(timed(200)), timed(150)},
                             {timed(100), busy(timed(100))},
                             {timed(100), busy(timed(300))},
                             {timed(100), busy(failed_row("cuda", Status::out_of_memory, ""))}}) {
    const Compared both(one_run({a, timed(1, 2)}), one_run({b, timed(1, 2)}), kLenient);
    EXPECT_THAT(both.outcomes(), ElementsAre(Outcome::busy, Outcome::same));
    EXPECT_EQ(both.first().time_ratio, std::nullopt);
    EXPECT_EQ(both.changes.gate, Gate::not_judged);
    EXPECT_THAT(describe_gate(both.changes), HasSubstr("1 row measured on a busy GPU"));
  }
  EXPECT_EQ(gate_against(one_run({timed(100), busy(timed(1, 2))})), Gate::not_judged);
}

TEST(BusyRows, HideNoRegression) {
  EXPECT_EQ(gate_against(one_run({busy(failed_row("cuda", Status::wrong, "bad"))})), Gate::failed);
  const Compared both(one_run({timed(100), timed(1, 2)}), one_run({timed(200), busy(timed(1, 2))}));
  EXPECT_EQ(describe_gate(both.changes),
            "Failed: 1 regression (1 slower by 5% or more). Not judged: 1 row measured on a busy "
            "GPU.");
}

TEST(BusyRows, AreReplacedByALaterRunOnAnIdleGpu) {
  const Compared both(runs({{{busy(timed(200))}}, {{timed(100)}}}), one_run({timed(150)}));
  EXPECT_EQ(both.first().time_ratio, 1.5);
  EXPECT_EQ(both.changes.gate, Gate::failed);
  EXPECT_EQ(gate_against(runs({{{busy(timed(200))}}, {{timed(100)}}})), Gate::passed);
  EXPECT_EQ(gate_against(runs({{{timed(100)}}, {{busy(timed(200))}}})), Gate::not_judged);
  EXPECT_EQ(gate_against(runs({{{timed(100), busy(crashed_probe())}}, {{of_probe(timed(1))}}})),
            Gate::passed);
}

TEST(AFailedCheck, FailsBAndIsNoBaseline) {
  ResultSet failed = one_run({timed(100)});
  failed.runs.front().check = CheckOutcome{"fail"};
  const Compared in_b(one_run({timed(100)}), failed);
  EXPECT_EQ(in_b.changes.gate, Gate::failed);
  EXPECT_EQ(describe_gate(in_b.changes), "Failed: a health check failed in B.");
  EXPECT_EQ(Compared(failed, one_run({timed(100)})).changes.gate, Gate::not_judged);
}

TEST(Repeats, AreNeverOfTwoCommits) {
  ResultSet b = runs({{{timed(100)}, "old"}, {{timed(100)}, "old"}, {{timed(300)}, "new"}});
  const Compared both(one_run({timed(100)}), b);
  EXPECT_EQ(both.first().time_ratio, 3);
  EXPECT_EQ(both.changes.gate, Gate::failed);
  EXPECT_THAT(warnings_of(both.changes),
              ElementsAre("left out of B: 2 rows that a newer build measured again"));
  std::ranges::reverse(b.runs);
  std::ranges::reverse(b.results);
  EXPECT_EQ(gate_against(b), Gate::failed);

  const ResultSet improved = runs({{{timed(300)}, "old"}, {{timed(100)}, "new"}});
  EXPECT_EQ(gate_against(improved), Gate::passed);
  EXPECT_EQ(Compared(improved, one_run({timed(150)})).first().time_ratio, 1.5);
}

TEST(Repeats, AreNeverOfTwoDrivers) {
  EXPECT_EQ(
      gate_against(runs({{{timed(100)}}, {{timed(100)}}, {.rows = {timed(300)}, .driver = "2"}})),
      Gate::failed);
}

TEST(Repeats, HaveToAgreeWhereTheCommitDoesNotPinTheCode) {
  const auto gate_for = [](const std::string& commit, ImplRole role) {
    Result edited = timed(110);
    edited.role = role;
    return gate_against(runs({{{timed(100)}, commit}, {{timed(100)}, commit}, {{edited}, commit}}));
  };
  EXPECT_EQ(gate_for("abc123", ImplRole::ours), Gate::passed);
  EXPECT_EQ(gate_for("abc123-dirty", ImplRole::ours), Gate::failed);
  EXPECT_EQ(gate_for("unknown", ImplRole::ours), Gate::failed);
  EXPECT_EQ(gate_for("abc123", ImplRole::user), Gate::failed);
}

TEST(Cards, AreJudgedOneByOne) {
  const Compared both(one_run({timed(100)}), runs({{.rows = {timed(100)}, .uuid = "GPU-1"},
                                                   {.rows = {timed(300)}, .uuid = "GPU-2"},
                                                   {.rows = {timed(100)}, .uuid = "GPU-3"}}));
  EXPECT_THAT(both.outcomes(), ElementsAre(Outcome::same, Outcome::slower, Outcome::same));
  EXPECT_THAT(notes_on(both.changes.rows.at(1)), ElementsAre("GPU 0 of run run1 in B"));
  EXPECT_THAT(warnings_of(both.changes), IsEmpty());
}

TEST(Cards, AreHeldAgainstThemselvesOrElseTheirModel) {
  const MadeUpRun fast{.rows = {timed(100)}, .uuid = "GPU-1"};
  const MadeUpRun slow{.rows = {timed(300)}, .uuid = "GPU-2"};
  EXPECT_THAT(Compared(runs({fast, slow}), runs({slow, fast})).outcomes(),
              ElementsAre(Outcome::same, Outcome::same));

  const MadeUpRun older_model{.rows = {timed(300)}, .uuid = "GPU-3", .model = "Other"};
  const Compared both(runs({fast, older_model}), runs({slow}), kLenient);
  EXPECT_THAT(both.outcomes(), ElementsAre(Outcome::slower, Outcome::only_a));
}

TEST(Cards, ThatBLacksAreMissing) {
  const MadeUpRun first{.rows = {timed(100)}, .uuid = "GPU-1"};
  MadeUpRun second{.rows = {timed(100)}, .uuid = "GPU-2"};
  const Compared both(runs({first, second}), runs({first}));
  EXPECT_EQ(both.changes.gate, Gate::failed);
  EXPECT_THAT(notes_on(both.changes.rows.at(1)), Contains("B has it from fewer cards"));
  second.commit = "old";
  EXPECT_EQ(Compared(runs({second, first}), runs({first})).changes.gate, Gate::passed);
}

}  // namespace
}  // namespace warpgauge::testing
