// Operands, values, the count of a step, and the cache of compiled code.

#include <bit>

#include "core/environment.hpp"
#include "gpu/host/code_cache.hpp"
#include "loops/toolkit_test.hpp"
#include "probes/loops/form.hpp"
#include "probes/loops/operands.hpp"
#include "probes/loops/ptx_types.hpp"
#include "probes/loops/step_proof.hpp"

namespace warpgauge::testing {
namespace {

using ::testing::HasSubstr;
namespace fs = std::filesystem;

TEST(Operands, FollowFromTheOpcode) {
  for (const auto& [given, whole] : {std::pair{"fma.rn.f32", "fma.rn.f32 d, x, a, b;"},
                                     {" add.s64; ", "add.s64 d, x, a;"},
                                     {"cvt.rn.f16x2.f32", "cvt.rn.f16x2.f32 d, x, a;"},
                                     {"cvt.f64.f32", "cvt.f64.f32 d64, x;"},
                                     {"mad.wide.s32", "mad.wide.s32 d64, x, a, i64;"},
                                     {"atom.shared.cas.b32", "atom.shared.cas.b32 d, [s], x, a;"},
                                     {"fence.sc.gpu", "fence.sc.gpu;"},
                                     {"fma.rn.f32 d, x, x, a", "fma.rn.f32 d, x, x, a;"}}) {
    EXPECT_EQ(loops::spelled_out({given}), whole);
  }
  const loops::Widths widths = loops::widths_of("cvt.rn.f16.f64 d16, x;");
  EXPECT_EQ(std::tie(widths.type, widths.chain_bits, widths.result_bits),
            std::tuple("f64", 64, 16));
}

TEST(Values, AreEncodedInTheirType) {
  EXPECT_EQ(loops::encode("f16x2", 1.5), 0x3e003e00);
  EXPECT_EQ(loops::encode("bf16", -2), 0xc000);
  EXPECT_EQ(loops::encode("e4m3", 1), 0x38);
  EXPECT_EQ(loops::encode("e5m2", 1), 0x3c);
  EXPECT_EQ(loops::encode("s4", -2), 0xe);
  EXPECT_EQ(loops::encode("s64", -1), ~uint64_t{0});
  EXPECT_EQ(loops::decode("f16", 0xc100), -2.5);
}

TEST(Values, ThatAUserGivesReachEveryLane) {
  const std::vector<uint64_t> values =
      loops::chain_values({{"fma.rn.f32"}}, {{"x", "-0.25"}, {"a", "0x7f800000"}});
  EXPECT_THAT(std::span(values).first(32), ::testing::Each(std::bit_cast<uint32_t>(-0.25F)));
  EXPECT_THAT(std::span(values).subspan(32, 32), ::testing::Each(0x7f800000));
  for (const char* bad : {"0x", "0xfg", "0x1ffffffff", "one"})
    EXPECT_THAT(error_from([&] { loops::chain_values({{"add.f32"}}, {{"b", bad}}); }),
                HasSubstr(bad));
}

/// A timed loop that has `step` so many times.
std::vector<sass::Instruction> kernel_of(const std::vector<std::string>& step, int steps) {
  const sass::Instruction clock{.opcode = "CS2R", .operands = "R2, SR_CLOCKLO"};
  std::vector<sass::Instruction> code{clock, {.opcode = "IADD3"}};
  for (int i = 0; i < steps; ++i) {
    for (const std::string& opcode : step) code.push_back({.opcode = opcode});
  }
  code.insert(code.end(), {{.opcode = "BRA", .target = 1}, clock});
  return code;
}

loops::StepProof prove(const std::vector<std::string>& step, const char* expected,
                       int capability = 90, int long_steps = 12) {
  return loops::prove_step(kernel_of(step, 4), kernel_of(step, long_steps), 8, expected,
                           capability);
}

TEST(AStep, IsWhatTheLongLoopHasMore) {
  const loops::StepProof proof = prove({"IADD3", "HMMA.16816", "HMMA.16816"}, "2 HMMA, IADD3");
  EXPECT_EQ(proof.status, Status::ok);
  EXPECT_EQ(proof.sass, "IADD3, 2 HMMA.16816");
  EXPECT_EQ(proof.instructions, 3);
}

TEST(AStep, IsWrongWithOneInstructionTooFewOrTooMany) {
  EXPECT_EQ(prove({"FFMA"}, "FFMA", 90, 11).reason, "8 more steps gave 7 more FFMA, and not 8");
  EXPECT_EQ(prove({"FFMA"}, "FFMA", 90, 13).status, Status::wrong);
  EXPECT_EQ(prove({"FADD"}, "FFMA").status, Status::wrong);
  EXPECT_THAT(prove({"FFMA"}, "*", 90, 11).reason, HasSubstr("the compiler folds it"));
  EXPECT_EQ(prove({"NOP"}, "*").status, Status::wrong);
}

TEST(AStep, IsPartlyHiddenByAStrayInTheShortLoop) {
  EXPECT_EQ(prove({"HMNMX2"}, "HMNMX2").visible_share, 1);
  std::vector<sass::Instruction> with_stray = kernel_of({"HMNMX2"}, 4);
  with_stray.insert(with_stray.begin() + 2, {.opcode = "PRMT"});
  const loops::StepProof proof =
      loops::prove_step(with_stray, kernel_of({"HMNMX2"}, 12), 8, "HMNMX2", 90);
  EXPECT_EQ(proof.status, Status::ok);
  EXPECT_EQ(proof.visible_share, 7.0 / 8);
}

TEST(AStep, MayDifferByArchitecture) {
  for (const auto& [capability, status] :
       {std::pair{89, Status::ok}, {90, Status::wrong}, {100, Status::wrong}, {120, Status::ok}})
    EXPECT_EQ(prove({"QMMA"}, "QMMA; 90: 2 HMMA; 120: QMMA", capability).status, status)
        << capability;
}

class CodeCache : public ToolkitTest {
 protected:
  /// A cache of its own, which still holds the tools that set-up installed.
  void SetUp() override {
    ToolkitTest::SetUp();
    for (const char* part : {"nvdisasm", "nvrtc"})
      fs::create_symlink(cache_folder() / part, dir.path() / part);
    cache_.emplace("WARPGAUGE_CACHE", dir.path());
  }

  static CompiledCode compile() {
    return compile_and_list("extern \"C\" __global__ void k() {}", "sm_80");
  }
  [[nodiscard]] fs::path entry() const {
    return fs::directory_iterator(dir.path() / "cubins")->path();
  }

  TempDir dir;

 private:
  std::optional<ScopedVariable> cache_;
};

TEST_F(CodeCache, GivesTheSameCodeWithoutTheDisassemblerAndMendsADamagedEntry) {
  const CompiledCode fresh = compile();
  EXPECT_THAT(fresh.listing, HasSubstr("EXIT"));
  {
    const ScopedVariable absent("WARPGAUGE_NVDISASM", dir.path() / "absent");
    EXPECT_EQ(compile().listing, fresh.listing);
  }
  const auto whole_bytes = fs::file_size(entry());
  for (const auto kept_bytes : {whole_bytes - 1, whole_bytes / 2, uintmax_t{0}}) {
    fs::resize_file(entry(), kept_bytes);
    EXPECT_EQ(compile().listing, fresh.listing);
    EXPECT_EQ(fs::file_size(entry()), whole_bytes);
  }
}

TEST_F(CodeCache, KeepsNoFailureOfTheDisassembler) {
  {
    const ScopedVariable absent("WARPGAUGE_NVDISASM", dir.path() / "absent");
    EXPECT_THAT(compile().why_no_listing, HasSubstr("not a program"));
  }
  EXPECT_THAT(compile().listing, HasSubstr("EXIT"));
}

TEST_F(CodeCache, DropsWhatWasNotUsedForAMonth) {
  fs::create_directory(dir.path() / "cubins");
  const fs::path old = dir.write("cubins/old", "");
  const fs::path recent = dir.write("cubins/recent", "");
  fs::last_write_time(old, fs::last_write_time(old) - std::chrono::days(31));
  fs::last_write_time(recent, fs::last_write_time(recent) - std::chrono::days(29));
  (void)compile();
  EXPECT_FALSE(fs::exists(old));
  EXPECT_TRUE(fs::exists(recent));
}

TEST_F(CodeCache, ThatCannotBeWrittenOnlyCostsTime) {
  (void)dir.write("cubins", "a file in the way");
  EXPECT_THAT(compile().listing, HasSubstr("EXIT"));
}

}  // namespace
}  // namespace warpgauge::testing
