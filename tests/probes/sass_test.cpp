// Reading a listing of machine code, and holding it against what a kernel must have.

#include "probes/probe_kernel.hpp"
#include "support/helpers.hpp"

namespace warpgauge::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Key;
using enum Expectation::Scope;

/// In nvdisasm's form. `chase` has a loop to warm up, laps around the timed loop, and a last loop.
constexpr std::string_view kListing = R"(	.target	sm_90a
        /*0000*/                   NOP ;
//--------------------- .text.chase --------------------------
	.section	.text.chase,"ax",@progbits
chase:
.text.chase:
        /*0000*/                   LDC R1, c[0x0][0x28] ;
.L_x_0:
        /*0010*/                   LDG.E.64.STRONG.SM R2, desc[UR4][R2.64] ;
        /*0020*/                   LDG.E.64.STRONG.SM R4, desc[UR4][R4.64] ;
        /*0030*/                   LDG.E.64.STRONG.SM R6, desc[UR4][R6.64] ;
        /*0040*/               @P0 BRA `(.L_x_0) ;
.L_x_1:
        /*0050*/                   CS2R R8, SR_CLOCKLO ;
.L_x_2:
        /*0060*/                   LDG.E.64.STRONG.SM R2, desc[UR4][R2.64] ;
        /*0070*/                   LDG.E.64.STRONG.SM R2, desc[UR4][R2.64] ;
        /*0080*/              @!P1 BRA `(.L_x_2) ;
        /*0090*/                   CS2R R10, SR_CLOCKLO ;
        /*00a0*/               @P2 BRA `(.L_x_1) ;
        /*00b0*/                   EXIT ;
.L_x_3:
        /*00c0*/                   BRA `(.L_x_3);
//--------------------- .text.straight --------------------------
straight:
.text.straight:
        /*0000*/                   CS2R R8, SR_CLOCKLO ;
        /*0010*/               @P0 BRA `(.L_x_4) ;
        /*0020*/                   CALL.REL.NOINC `($straight$divide) ;
.L_x_4:
        /*0030*/                   CS2R R10, SR_CLOCKLO ;
        /*0040*/                   EXIT ;
$straight$divide:
        /*0050*/                   RET.REL.NODEC R4 `(straight) ;
)";

class Listing : public ::testing::Test {
 protected:
  sass::Listing listing = sass::parse_listing(kListing);
  sass::Code chase = listing["chase"];
  sass::Code straight = listing["straight"];
};

TEST_F(Listing, GivesEachKernelItsInstructionsAndSubroutines) {
  EXPECT_THAT(listing, ElementsAre(Key("chase"), Key("straight")));
  ASSERT_EQ(chase.size(), 13);
  EXPECT_EQ(chase[1].opcode, "LDG.E.64.STRONG.SM");
  EXPECT_EQ(chase[1].operands, "R2, desc[UR4][R2.64]");
  EXPECT_EQ(chase[1].target, std::nullopt);
  EXPECT_EQ(chase[8].predicate, "@!P1");
  EXPECT_EQ(chase[8].target, 6);
  EXPECT_EQ(chase[11].operands, "");
  ASSERT_EQ(straight.size(), 6);
  EXPECT_EQ(straight[2].target, 5);
}

TEST_F(Listing, OfOtherTextIsEmpty) {
  EXPECT_THAT(sass::parse_listing(""), IsEmpty());
  EXPECT_THAT(sass::parse_listing("nvdisasm fatal:\n/* ; */\n/*0000*/ NOP ;"), IsEmpty());
  EXPECT_THAT(sass::parse_listing(".text.cut:\n/*0000*/ LDG.E R2,").at("cut"), IsEmpty());
}

TEST_F(Listing, HasItsTimedLoopBetweenTwoReadingsOfTheClock) {
  const sass::Code loop = sass::timed_loop(chase);
  EXPECT_EQ(loop.data(), &chase[6]);
  EXPECT_EQ(sass::summarise(loop), "2 LDG.E.64.STRONG.SM, BRA");
  EXPECT_TRUE(sass::timed_loop(chase.first(9)).empty());
  EXPECT_TRUE(sass::timed_loop(straight).empty());
  EXPECT_TRUE(sass::timed_loop({}).empty());
}

TEST_F(Listing, FitsAPatternByItsBaseAndEveryModifier) {
  for (const char* pattern : {"LDG", "LDG.64", "LDG.SM.64", "LDS|LDG.64"})
    EXPECT_TRUE(chase[1].fits(pattern)) << pattern;
  for (const char* pattern : {"LD", "LDGSTS", "LDG.128", "LDG.64.GPU", "SM", "LDS|LDG.6", ""})
    EXPECT_FALSE(chase[1].fits(pattern)) << pattern;
  EXPECT_EQ(sass::count(chase, "SR_CLOCKLO"), 2);
  EXPECT_EQ(sass::count(chase, "SR_GLOBALTIMERLO"), 0);
}

TEST_F(Listing, ProvesTheCountsInItsScope) {
  const Proof proof = judge(chase, {timed_loop, {{"LDG.64.SM", 2}, {"LDC", 0}}});
  EXPECT_EQ(proof.status, Status::ok);
  EXPECT_EQ(proof.reason, "");
  EXPECT_EQ(proof.sass, "2 LDG.E.64.STRONG.SM");
  EXPECT_EQ(judge(chase, {kernel, {{"LDG.64.SM", 5}, {"LDC", 1}}}).status, Status::ok);
}

TEST_F(Listing, IsWrongWithTooFewTooManyAnotherHintOrNoLoop) {
  const auto fault = [](sass::Code code, const Expectation& expected) {
    const Proof proof = judge(code, expected);
    EXPECT_EQ(proof.status, Status::wrong);
    return proof.reason;
  };
  EXPECT_EQ(fault(chase, {timed_loop, {{"LDG", 3}}}), "the timed loop has 2 LDG, and not 3");
  EXPECT_EQ(fault(chase, {kernel, {{"LDG", 2}}}), "the kernel has 5 LDG, and not 2");
  EXPECT_EQ(fault(chase, {timed_loop, {{"LDG.GPU", 2}, {"LDG.SM", 2}}}),
            "the timed loop has 0 LDG.GPU, and not 2");
  EXPECT_EQ(fault(straight, {timed_loop, {{"CALL", 1}}}), "the timed loop has 0 CALL, and not 1");
}

}  // namespace
}  // namespace warpgauge::testing
