#include "kernels/quant/ptx/schedule.hpp"
#include "support/helpers.hpp"

namespace warpgauge::quant::ptx {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
constexpr int kBlocks = 132;
constexpr int kSharedBytes = 226 << 10;

Params token(const std::string& format, int64_t batch = 1) {
  return {{"shape", Shape{151'936, 4096}},
          {"layers", Shape{36, 4096, 1024, 12'288}},
          {"layer", std::string(kToken)},
          {"format", format},
          {"batch", batch}};
}

TEST(Chain, OfQwen3Has253ProductsIn145Stages) {
  const Chain chain = chain_of(token("q4_0"));
  EXPECT_EQ(chain.products(), 253);
  EXPECT_EQ(chain.stages.size(), 145);
  const int64_t weights = int64_t{4096} * (36 * (2 * 4096 + 2 * 1024 + 3 * 12'288) + 151'936);
  EXPECT_EQ(chain.weight_bytes(), weights / 32 * 18);
}

TEST(Chain, ReadsBackTheTypesThatItWrites) {
  std::vector<std::vector<std::string>> types(7, std::vector<std::string>(36, "q4_k"));
  types[2][0] = types[2][1] = types[2][35] = "q6_k";
  types.push_back({"q8_0"});
  Params params = token(kMixed);
  params.set("types", types_text(types));
  EXPECT_EQ(params.text("types"), "q4_k/q4_k/q6_k:2+q4_k:33+q6_k/q4_k/q4_k/q4_k/q4_k/q8_0");
  const Chain chain = chain_of(params);
  const auto v = [&](size_t layer) { return chain.stages[4 * layer].products[2].format; };
  EXPECT_THAT((std::array{v(1), v(2), v(34), v(35)}),
              ElementsAre(Format::q6_k, Format::q4_k, Format::q4_k, Format::q6_k));
  EXPECT_EQ(chain.stages.back().products[0].format, Format::q8_0);
}

TEST(Schedule, MakesEachStageWaitForEveryStripBeforeIt) {
  const Chain chain = chain_of(token("q6_k", 3));
  const Schedule schedule = make_schedule(chain, kBlocks, kSharedBytes);
  auto job = schedule.jobs.begin();
  int64_t strips = 0;
  for (const Stage& stage : chain.stages) {
    const int64_t before = strips;
    int feeders = 0;
    for (const Product& product : stage.products) {
      EXPECT_EQ(job->waits_for, 3 * before);
      feeders += job->feeds_next_stage ? 1 : 0;
      strips += product.rows / kStripRows;
      ++job;
    }
    EXPECT_EQ(feeders, &stage == &chain.stages.back() ? 0 : 1);
  }
  EXPECT_LE(schedule.shared_bytes, kSharedBytes);
}

TEST(Schedule, RepacksIntoNoMoreBytes) {
  for (const std::string& format : format_names()) {
    const Chain chain = chain_of(token(format));
    const Job last = make_schedule(chain, kBlocks, kSharedBytes).jobs.back();
    EXPECT_EQ(last.weights_at + int64_t{last.strips} * last.units * unit_bytes(last.format),
              chain.weight_bytes());
  }
}

TEST(Schedule, NamesWhatItCannotTake) {
  const auto refusal = [](const Params& params, int shared_bytes) {
    return testing::error_from([&] { make_schedule(chain_of(params), kBlocks, shared_bytes); },
                               ErrorKind::unsupported);
  };
  Params ragged = token("q4_0");
  ragged.set("shape", Shape{50'257, 4096});
  EXPECT_THAT(refusal(ragged, kSharedBytes), HasSubstr("50257x4096"));
  EXPECT_THAT(refusal(token("q4_0", 8), 64 << 10), HasSubstr("shared memory"));
}

}  // namespace
}  // namespace warpgauge::quant::ptx
