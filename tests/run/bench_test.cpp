// The checks of wg::bench, on functions that work in host memory.

#include "run/bench.hpp"

#include <random>

#include "support/helpers.hpp"

namespace warpgauge::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

constexpr int64_t kRows = 64;
constexpr int64_t kWidth = 2048;

using Function = std::function<void(const Call&)>;

/// The sums of the rows, from column `first` on.
template <class T, int64_t first = 0>
void sum_rows(const Call& call) {
  for (int64_t row = 0; row < kRows; ++row) {
    T total = 0;
    for (int64_t i = first; i < kWidth; ++i) total += call.inputs[0].as<T>()[row * kWidth + i];
    call.outputs[0].as<T>()[row] = total;
  }
}

/// It computes once, and then copies that answer.
Function keeping_its_answer() {
  return [kept = std::vector<float>()](const Call& call) mutable {
    auto* sums = call.outputs[0].as<float>();
    if (kept.empty()) {
      sum_rows<float>(call);
      kept.assign(sums, sums + kRows);
    }
    std::ranges::copy(kept, sums);
  };
}

class OnHost final : public Implementation {
 public:
  explicit OnHost(Function function) : function_(std::move(function)) {}

  [[nodiscard]] Traits traits() const override { return {}; }
  void bind(std::span<const Call> sets) override { call_ = sets.front(); }
  void enqueue(int64_t /*count*/) override { function_(call_); }
  void record(int64_t /*count*/) override {}
  void replay() override {}
  [[nodiscard]] Call arguments(int64_t /*set*/) override { return call_; }

 private:
  Function function_;
  Call call_;
};

class BenchChecks : public ::testing::Test {
 protected:
  BenchChecks() {
    std::mt19937 generator(0);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
    std::normal_distribution<float> normal;
    for (int64_t i = 0; i < kRows * kWidth; ++i) {
      x[i] = normal(generator);
      expected[i / kWidth] += x[i];
    }
  }

  Result check(Function function, bool has_reference) {
    const Tensor input = Tensor::contiguous(x.data(), DType::fp32, {kRows, kWidth});
    Bench bench{
        .name = "sums",
        .inputs = {{"input0", input, input}},
        .outputs = {{DType::fp32, Tensor::contiguous(expected.data(), DType::fp64, {kRows})}}};
    if (has_reference) bench.reference = sum_rows<double>;
    OnHost impl(std::move(function));
    return check_bench_on_host(bench, impl);
  }

  std::vector<float> x = std::vector<float>(kRows * kWidth);
  std::vector<double> expected = std::vector<double>(kRows);
};

TEST_F(BenchChecks, PassALongSumAndCatchOneLostTerm) {
  for (const bool has_reference : {true, false}) {
    const Result right = check(sum_rows<float>, has_reference);
    EXPECT_EQ(right.status, Status::ok) << right.reason;
    EXPECT_EQ(check(sum_rows<float, 1>, has_reference).status, Status::wrong);
  }
}

TEST_F(BenchChecks, CatchAKeptAnswerByTheReference) {
  const Result row = check(keeping_its_answer(), true);
  EXPECT_EQ(row.status, Status::wrong);
  EXPECT_THAT(row.reason, HasSubstr("kept work"));
}

TEST_F(BenchChecks, SayWhatExpectedValuesCover) {
  EXPECT_THAT(check(sum_rows<float>, false).notes, Contains("checked on the given inputs only"));
  const Result kept = check(keeping_its_answer(), false);
  EXPECT_EQ(kept.status, Status::unverified);
  EXPECT_THAT(kept.reason, HasSubstr("the same answer on other inputs"));
}

TEST_F(BenchChecks, VerifyNothingWhereTheAnswerIsAllZeros) {
  std::ranges::fill(x, 0.0F);
  EXPECT_EQ(check(sum_rows<float>, true).status, Status::unverified);
}

TEST_F(BenchChecks, CatchAChangedInput) {
  const auto spoils = [](const Call& call) {
    sum_rows<float>(call);
    call.inputs[0].as<float>()[5] = 0;
  };
  EXPECT_THAT(check(spoils, true).reason, HasSubstr("an input was changed: input0[5]"));
}

}  // namespace
}  // namespace warpgauge::testing
