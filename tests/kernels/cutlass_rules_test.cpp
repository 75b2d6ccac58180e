#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/error.hpp"
#include "kernels/gemm/cutlass/rules.hpp"

namespace warpgauge::gemm::offers {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr GpuLimits kVolta{.capability = 70};
constexpr GpuLimits kTuring{.capability = 75};
constexpr GpuLimits kAmpere{.capability = 80};
constexpr GpuLimits kAda{.capability = 89};
constexpr GpuLimits kHopper{.capability = 90, .has_wgmma = true};
constexpr GpuLimits kBlackwell{.capability = 120};

struct Kind {
  DType dtype;
  AccumulatorType accumulator;
  bool on_cuda_cores = false;
};

constexpr Kind kFp16{DType::fp16, AccumulatorType::fp32};
constexpr Kind kFp32{DType::fp32, AccumulatorType::fp32, true};
constexpr Kind kFp8{DType::fp8, AccumulatorType::promoted};
constexpr Kind kInt4{DType::int4, AccumulatorType::int32};
constexpr Kind kDp4a{DType::int8, AccumulatorType::int32, true};
constexpr Kind kOnTensorCores[] = {kFp16,
                                   {DType::fp16, AccumulatorType::fp16},
                                   {DType::bf16, AccumulatorType::fp32},
                                   {DType::tf32, AccumulatorType::fp32},
                                   {DType::fp32_via_fp16, AccumulatorType::fp32},
                                   {DType::fp64, AccumulatorType::fp64},
                                   kFp8,
                                   {DType::fp8, AccumulatorType::fast},
                                   {DType::int8, AccumulatorType::int32},
                                   kInt4};
constexpr Kind kOnCudaCores[] = {{DType::fp64, AccumulatorType::fp64, true},
                                 kFp32,
                                 {DType::fp16, AccumulatorType::fp32, true},
                                 {DType::fp16, AccumulatorType::fp16, true},
                                 kDp4a};

Product product(Kind kind, int64_t m = 512, int64_t n = 512, int64_t k = 512,
                std::string_view layout = "nt") {
  return {.dtype = kind.dtype,
          .accumulator = kind.accumulator,
          .on_cuda_cores = kind.on_cuda_cores,
          .m = m,
          .n = n,
          .k = k,
          .a_is_transposed = layout[0] == 't',
          .b_is_transposed = layout[1] == 't'};
}

Convolution layer(Window window = {.input = 56, .taps = 3, .padding = 1}, int64_t images = 32) {
  return {DType::fp16, images, 64, 128, window, window};
}

template <class Case>
std::vector<std::string> names(const Case& work, const GpuLimits& gpu = kHopper) {
  std::vector<std::string> found;
  for (const auto& choice : choose(work, gpu)) found.push_back(choice.notes.front());
  return found;
}

template <class Case>
std::string refusal(const Case& work, const GpuLimits& gpu = kHopper) {
  try {
    return "taken by " + names(work, gpu).front();
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::unsupported);
    return error.what();
  }
}

TEST(WithoutCutlass, ARowSaysHowToGetIt) {
  if (is_built(Family::simt)) GTEST_SKIP() << "this build has CUTLASS";
  EXPECT_THAT(refusal(product(kFp16)), HasSubstr("`make` installs and builds it"));
  EXPECT_THAT(refusal(layer()), HasSubstr("`make` installs and builds it"));
}

TEST(OlderCutlassRules, ACardIsToldWhichOneHasTheType) {
  if (!is_built(Family::simt)) GTEST_SKIP() << "needs a build with CUTLASS";
  for (const GpuLimits& gpu : {kVolta, kTuring}) {
    EXPECT_THAT(refusal(product({DType::bf16, AccumulatorType::fp32}), gpu),
                HasSubstr("sm_80 or newer"));
    EXPECT_THAT(refusal(product(kFp8), gpu), HasSubstr("sm_89 or newer"));
    EXPECT_THAT(refusal(layer(), gpu), HasSubstr("sm_80 or newer"));
  }
  EXPECT_THAT(refusal(product(kInt4), kVolta), HasSubstr("sm_75 or newer"));
}

TEST(OlderCutlassRules, VoltaAndTuringTakeTheirOwnKernelsAndNoOthers) {
  if (!is_built(Family::simt)) GTEST_SKIP() << "needs a build with CUTLASS";
  const auto expect = [](Family family, const Product& work, const GpuLimits& gpu,
                         const char* name) {
    EXPECT_THAT(refusal(work, gpu),
                HasSubstr(is_built(family) ? name : "this build has no CUTLASS kernel"));
  };
  for (const char* layout : {"nt", "nn", "tn", "tt"}) {
    expect(Family::sm_70, product(kFp16, 512, 512, 512, layout), kVolta, "by sm_70 128x256x32");
    expect(Family::sm_75, product(kFp16, 512, 512, 512, layout), kTuring, "by sm_75 128x256x32");
  }
  expect(Family::sm_75, product({DType::int8, AccumulatorType::int32}), kTuring, "by sm_75");
  expect(Family::sm_75, product(kInt4), kTuring, "by sm_75 128x256x128");
  expect(Family::sm_80, product(kFp16), kAmpere, "by sm_80");
}

class CutlassRules : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!is_built(Family::sm_90a)) GTEST_SKIP() << "needs a build with CUTLASS, for sm_90a";
  }
};

TEST_F(CutlassRules, HoppersKernelsComeFirstAndEachTypeHasAPortableOne) {
  EXPECT_THAT(
      names(product(kFp16, 4096, 4096, 4096)),
      ElementsAre("sm_90 128x256x64, cluster 2x1, swizzle 8",
                  "sm_90 128x256x64, cluster 2x1, swizzle 4", "sm_90 128x256x64, cluster 2x1",
                  "sm_90 128x128x64, cluster 2x1, swizzle 8",
                  "sm_90 128x64x64, cluster 2x1, swizzle 8", "sm_80 128x256x32"));
  for (const Kind& kind : kOnTensorCores) {
    const bool is_portable_only = kind.dtype == DType::int4 || kind.dtype == DType::fp32_via_fp16;
    EXPECT_THAT(names(product(kind)).front(), StartsWith(is_portable_only ? "sm_80" : "sm_90"));
    EXPECT_THAT(names(product(kind)).back(), StartsWith("sm_8"));
  }
}

TEST_F(CutlassRules, ACardIsOfferedOnlyWhatItRuns) {
  for (const Kind& kind : kOnTensorCores) {
    for (const GpuLimits& gpu : {kAda, kBlackwell, GpuLimits{.capability = 90}})
      EXPECT_THAT(names(product(kind), gpu), Each(StartsWith("sm_8")));
  }
  EXPECT_THAT(refusal(product(kFp8), kAmpere), HasSubstr("sm_89 or newer"));
  EXPECT_THAT(names(layer(), kAmpere), ElementsAre("sm_80 128x128x32", "sm_80 128x64x32"));
}

TEST_F(CutlassRules, CudaCoresGetOnlySimtKernels) {
  for (const Kind& kind : kOnCudaCores) {
    for (const GpuLimits& gpu : {kTuring, kHopper})
      EXPECT_THAT(names(product(kind), gpu), ElementsAre(StartsWith("SIMT")));
  }
}

TEST_F(CutlassRules, AKernelHasTheLayoutOfItsCase) {
  for (const Kind& kind : {kFp16, Kind{DType::bf16, AccumulatorType::fp32}, kFp32}) {
    for (const char* layout : {"nt", "nn", "tn", "tt"}) {
      const auto choices = choose(product(kind, 512, 512, 512, layout), kHopper);
      EXPECT_GE(choices.size(), kind.on_cuda_cores ? 1 : 2);
      for (const auto& choice : choices) {
        EXPECT_EQ(choice.kernel.a_is_transposed, layout[0] == 't');
        EXPECT_EQ(choice.kernel.b_is_transposed, layout[1] == 't');
      }
    }
  }
  EXPECT_THAT(refusal(product(kFp8, 512, 512, 512, "nn")), HasSubstr("only in layout nt"));
}

TEST_F(CutlassRules, RowsThatAreNotAlignedAreRefusedByName) {
  EXPECT_THAT(refusal(product(kFp16, 1, 1, 1)), HasSubstr("K = 1 is not a multiple of 8"));
  EXPECT_THAT(refusal(product(kFp16, 1000, 999, 1001)), HasSubstr("K = 1001"));
  EXPECT_THAT(refusal(product(kFp16, 1000, 999, 1000)), HasSubstr("N = 999"));
  EXPECT_THAT(refusal(product(kFp16, 999, 1000, 1000, "tn")), HasSubstr("M = 999"));
  EXPECT_THAT(refusal(product(kInt4, 64, 64, 48)), HasSubstr("not a multiple of 32"));
  EXPECT_THAT(refusal(product(kDp4a, 1000, 999, 1001)), HasSubstr("not a multiple of 4"));
}

TEST_F(CutlassRules, KernelsThatMoveSingleElementsTakeAnySize) {
  EXPECT_EQ(names(product(kFp32, 1, 1, 1)).size(), 1);
  EXPECT_EQ(names(product({DType::fp64, AccumulatorType::fp64}, 1000, 999, 1001)).size(), 2);
  EXPECT_EQ(names(product(kDp4a, 1, 1, 4)).size(), 1);
}

TEST_F(CutlassRules, ExtentsAreLimitedAndTheSizeOfCIsNot) {
  EXPECT_EQ(names(product(kFp16, 65'544, 65'544, 128)).size(), 6);
  const Product wide = product(kFp16, 8, int64_t{1} << 28, 8);
  EXPECT_THAT(names(wide), Each(StartsWith("sm_90")));
  EXPECT_THAT(refusal(wide, kAmpere), HasSubstr("N up to 16777216"));
  EXPECT_THAT(refusal(product(kFp16, int64_t{1} << 32, 8, 8)), HasSubstr("M up to 1073741824"));
}

TEST_F(CutlassRules, Int4IsCalledEmulatedFromHopperOn) {
  EXPECT_EQ(choose(product(kInt4), kAda).front().notes.size(), 1);
  EXPECT_EQ(choose(product(kInt4), kHopper).front().notes.back(),
            "emulated: Hopper has no int4 tensor cores");
  EXPECT_THAT(choose(product(kInt4), kBlackwell).front().notes.back(), StartsWith("emulated"));
}

TEST_F(CutlassRules, AConvolutionNeedsAHalfTypeAndWholeVectors) {
  Convolution work = layer();
  EXPECT_EQ(names(work).size(), 5);
  work.channels = 3;
  EXPECT_THAT(refusal(work), HasSubstr("3 is not a multiple of 8"));
  work.dtype = DType::fp32;
  EXPECT_THAT(refusal(work), HasSubstr("no CUTLASS kernel for convolution in fp32"));
}

TEST_F(CutlassRules, EachFamilyOfConvolutionsTakesWhatTheOtherCannot) {
  for (const Window& window : {Window{.input = 56, .stride = 9}, Window{.input = 8, .padding = 128},
                               Window{.input = 200, .taps = 3, .dilation = 64}})
    EXPECT_THAT(names(layer(window)), Each(StartsWith("sm_80")));
  const Convolution long_filter = layer({.input = 56, .taps = 33});
  EXPECT_THAT(names(long_filter), Each(StartsWith("sm_90")));
  EXPECT_THAT(refusal(long_filter, kAmpere), HasSubstr("up to 32, not 33"));
  const Convolution large = layer({.input = 56}, 8192);
  EXPECT_THAT(names(large), Each(StartsWith("sm_90")));
  EXPECT_THAT(refusal(large, kAmpere), HasSubstr("bytes of padded input"));
  EXPECT_THAT(refusal(layer({.input = 56, .taps = 33, .stride = 9})), HasSubstr("stride up to 8"));
}

}  // namespace
}  // namespace warpgauge::gemm::offers
