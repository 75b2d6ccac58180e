#include "kernels/quant/ptx/chain_schedule.hpp"
#include "support/helpers.hpp"

namespace warpgauge::quant::ptx {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;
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
  const ChainSchedule schedule = make_schedule(chain, kBlocks);
  auto job = schedule.jobs.begin();
  for (uint32_t i = 0; i + 1 < chain.stages.size(); ++i, ++job) {
    int signals = 0;
    for (size_t others = chain.stages[i].products.size() - 1; others > 0; --others, ++job) {
      EXPECT_THAT(std::tuple(job->role, job->tag, job->count), FieldsAre(kSignals, i + 1, signals));
      signals += job->strips;
    }
    EXPECT_THAT(std::tuple(job->role, job->tag, job->count), FieldsAre(kFeeds, i + 1, signals));
    EXPECT_EQ(int64_t{job->at} * kStripRows, chain.stages[i + 1].x_at);
    EXPECT_EQ(job[1].input, schedule.buffer_packets - job->input);
    EXPECT_LE(3 * job->strips * kCodePackets, schedule.buffer_packets);
    EXPECT_LE(2 * schedule.buffer_packets * kPacketBytes + 3 * signals * kWordBytes,
              schedule.exchange_bytes);
  }
  EXPECT_EQ(job->role, kEnds);
  EXPECT_EQ(job + 1, schedule.jobs.end());
}

TEST(Schedule, RepacksIntoNoMoreBytes) {
  for (const std::string& format : format_names()) {
    const Chain chain = chain_of(token(format));
    int64_t size_bytes = 0;
    for (const Job& job : make_schedule(chain, kBlocks).jobs)
      size_bytes += int64_t{job.strips} * job.units * unit_bytes(job.format);
    EXPECT_EQ(size_bytes, chain.weight_bytes());
  }
}

TEST(Schedule, NamesWhatItCannotTake) {
  const auto refusal = [](const Params& params, int shared_bytes) {
    return testing::error_from(
        [&] { (void)make_schedule(chain_of(params), kBlocks).slots(shared_bytes); },
        ErrorKind::unsupported);
  };
  Params ragged = token("q4_0");
  ragged.set("shape", Shape{50'257, 4096});
  EXPECT_THAT(refusal(ragged, kSharedBytes), HasSubstr("50257x4096"));
  EXPECT_THAT(refusal(token("q4_0", 8), 64 << 10), HasSubstr("shared memory"));
}

}  // namespace
}  // namespace warpgauge::quant::ptx
