// Inference on made-up cards, and on curves that must give no finding.

#include <limits>
#include <numeric>

#include "measure/spec/axes.hpp"
#include "probes/curves.hpp"
#include "probes/memory/findings.hpp"
#include "support/helpers.hpp"

namespace warpgauge::testing {
namespace {

using ::testing::IsEmpty;

constexpr int kSeeds = 200;

struct Cache {
  std::string name;
  double cycles;
  double size_bytes;
};

struct Card {
  std::string name;
  std::vector<Cache> caches;
  double dram_cycles;

  [[nodiscard]] int64_t l2_bytes() const { return std::llround(caches.back().size_bytes); }

  /// Each cache's hits fade out between its size and `fade` times that.
  [[nodiscard]] Curve latency(int64_t per_octave, double fade) const {
    return curve_of(octaves(8 * kKiB, 5 * l2_bytes(), per_octave), [&](double x) {
      double cycles = dram_cycles;
      for (size_t i = caches.size(); i-- > 0;) {
        const double misses = std::log(x / caches[i].size_bytes) / std::log(fade);
        cycles = std::lerp(caches[i].cycles, cycles, std::clamp(misses, 0.0, 1.0));
      }
      return cycles;
    });
  }
};

std::ostream& operator<<(std::ostream& out, const Card& card) { return out << card.name; }

class MadeUpCard : public ::testing::TestWithParam<Card> {
 protected:
  static void expect_its_levels(const Curve& curve) {
    const Card& card = GetParam();
    const auto levels = memory::name_levels(curve, card.l2_bytes());
    ASSERT_EQ(levels.size(), card.caches.size() + 1);
    for (size_t i = 0; i < card.caches.size(); ++i) {
      const Cache& cache = card.caches[i];
      EXPECT_EQ(levels[i].name, cache.name);
      EXPECT_NEAR(levels[i].level.value / cache.cycles, 1, 0.05) << cache.name;
      EXPECT_NEAR(levels[i].level.knee_x.value_or(0) / cache.size_bytes, 1, 0.15) << cache.name;
    }
    EXPECT_EQ(levels.back().name, "dram");
    EXPECT_NEAR(levels.back().level.value / card.dram_cycles, 1, 0.05);
    EXPECT_EQ(levels.back().level.knee_x, std::nullopt);
  }
};

TEST_P(MadeUpCard, IsFoundThroughNoise) {
  for (const double deviation : {0.0, 0.01, 0.02}) {
    for (const int64_t per_octave : {8, 32}) {
      for (int seed = 0; seed < kSeeds && !HasFailure(); ++seed) {
        SCOPED_TRACE(::testing::Message() << deviation << " " << per_octave << " " << seed);
        expect_its_levels(Noise(seed).blur(GetParam().latency(per_octave, 1.15), deviation));
      }
    }
  }
}

TEST_P(MadeUpCard, IsFoundPastStrayPoints) {
  for (int seed = 0; seed < kSeeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Noise noise(seed);
    Curve curve = noise.blur(GetParam().latency(8, 1.15), 0.01);
    // One at the very edge of a level cannot be told from an earlier knee.
    const auto is_at_an_edge = [](const Point& point) {
      return std::ranges::any_of(GetParam().caches, [&](const Cache& cache) {
        return point.x > 0.8 * cache.size_bytes && point.x < 1.5 * cache.size_bytes;
      });
    };
    for (size_t i = seed % 17; i < curve.size(); i += 17) {
      if (!is_at_an_edge(curve[i])) curve[i].y *= 1.2 + 2 * noise.uniform();
    }
    expect_its_levels(curve);
  }
}

TEST_P(MadeUpCard, IsFoundWithFewPointsOrSoftKnees) {
  for (int seed = 0; seed < kSeeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    expect_its_levels(Noise(seed).blur(GetParam().latency(6, 1.1), 0.01));
    expect_its_levels(Noise(seed).blur(GetParam().latency(16, 1.4), 0.01));
  }
}

INSTANTIATE_TEST_SUITE_P(
    Latency, MadeUpCard,
    ::testing::Values(
        Card{"SmallL2", {{"l1", 32, 56 * kKi}, {"l2", 190, 4 * kMi}}, 430},
        Card{"OnePartition", {{"l1", 33, 120 * kKi}, {"l2", 215, 6 * kMi}}, 470},
        Card{"LargeL2", {{"l1", 35, 120 * kKi}, {"l2", 270, 72 * kMi}}, 570},
        Card{"TwoPartitions",
             {{"l1", 33, 184 * kKi}, {"l2_near", 205, 20 * kMi}, {"l2", 410, 40 * kMi}},
             570}),
    ::testing::PrintToStringParamName());

/// On how many of the seeds and densities a shape gets levels.
int false_findings(const std::function<double(double)>& shape, double deviation,
                   double flatness = 1.07) {
  int found = 0;
  for (const int64_t per_octave : {1, 2, 4, 8, 32}) {
    const Curve curve = curve_of(octaves(8 * kKiB, 256 * kMiB, per_octave), shape);
    for (int seed = 0; seed < (deviation > 0 ? kSeeds : 1); ++seed)
      found += find_levels(Noise(seed).blur(curve, deviation), flatness).empty() ? 0 : 1;
  }
  return found;
}

TEST(NoKnee, InFlatNoiseHoweverHeavy) {
  for (const double deviation : {0.0, 0.01, 0.02, 0.05, 0.1, 0.3}) {
    const auto flat = [](double) { return 283; };
    EXPECT_EQ(false_findings(flat, deviation), 0) << deviation;
    EXPECT_EQ(false_findings(flat, deviation / 4, memory::kTlbFlatness), 0) << deviation;
  }
}

TEST(NoKnee, InAPowerLaw) {
  for (const double exponent : {-1.0, -0.1, -0.02, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 1.0}) {
    for (const double deviation : {0.0, 0.01, 0.02}) {
      const auto slope = [&](double x) { return std::pow(x, exponent); };
      EXPECT_EQ(false_findings(slope, deviation), 0) << exponent << " " << deviation;
    }
  }
}

TEST(NoKnee, InALogarithmicSlope) {
  for (const double per_octave : {2.0, 10.0, 50.0, 200.0}) {
    for (const double deviation : {0.0, 0.01, 0.02}) {
      const auto slope = [&](double x) { return 100 + per_octave * std::log2(x / (8 * kKi)); };
      EXPECT_EQ(false_findings(slope, deviation), 0) << per_octave << " " << deviation;
    }
  }
}

TEST(NoKnee, InAStaircaseThatTurnsBack) {
  const auto hump = [](double x) { return x < kMi ? 100 : x < 16 * kMi ? 300 : 200; };
  EXPECT_EQ(false_findings(hump, 0), 0);
}

TEST(NoKnee, InTooFewPoints) {
  EXPECT_THAT(find_levels({{1, 32}, {2, 32}, {4, 280}, {8, 280}}), IsEmpty());
  EXPECT_EQ(find_levels({{1, 32}, {2, 32}, {4, 32}, {8, 280}, {16, 280}, {32, 280}}).size(), 2);
}

void expect_no_finding(const Curve& curve) {
  std::vector<double> values(curve.size());
  std::ranges::transform(curve, values.begin(), &Point::y);
  EXPECT_THAT(find_levels(curve), IsEmpty());
  EXPECT_THAT(memory::name_levels(curve, 50 * kMiB), IsEmpty());
  EXPECT_EQ(find_saturation(curve), std::nullopt);
  EXPECT_FALSE(fit_line(curve));
  EXPECT_FALSE(find_banks(curve));
  EXPECT_EQ(find_split(values), std::nullopt);
}

TEST(NoFinding, FromNothingOnePointOrZeros) {
  expect_no_finding({});
  expect_no_finding({{32, 283}});
  expect_no_finding(curve_of(counting(1, 64), [](double) { return 0; }));
  expect_no_finding(curve_of(counting(1, 64), [](double x) { return x < 32 ? 0 : 283; }));
}

TEST(NoFinding, FromACurveWithAValueThatIsNotFinite) {
  using Limits = std::numeric_limits<double>;
  for (const double bad : {Limits::quiet_NaN(), Limits::infinity()}) {
    for (const size_t place : {0, 20, 63}) {
      SCOPED_TRACE(::testing::Message() << bad << " at " << place);
      Curve curve = curve_of(counting(1, 64), [](double x) { return x < 32 ? 32 : 283; });
      curve[place].y = bad;
      expect_no_finding(curve);
    }
  }
}

/// The mean cycles of a walk in order, which misses once in each sector.
Curve walk(double sector_bytes) {
  return curve_of(octaves(8, 512), [&](double stride) {
    return std::lerp(32.0, 283.0, std::min(stride / sector_bytes, 1.0));
  });
}

TEST(Saturation, IsWhereTheRiseEnds) {
  for (const double sector_bytes : {32, 64, 128}) {
    for (int seed = 0; seed < kSeeds; ++seed)
      ASSERT_EQ(find_saturation(Noise(seed).blur(walk(sector_bytes), 0.02)), sector_bytes) << seed;
  }
}

TEST(Saturation, IsNotFoundWithoutBothARiseAndALevel) {
  EXPECT_EQ(find_saturation(walk(8)), std::nullopt);
  EXPECT_EQ(find_saturation(walk(512)), std::nullopt);
  for (const double exponent : {-1.0, 0.0, 0.3, 0.5, 0.7, 1.0}) {
    const Curve slope = curve_of(octaves(8, 512), [&](double x) { return std::pow(x, exponent); });
    for (int seed = 0; seed < kSeeds; ++seed)
      ASSERT_EQ(find_saturation(Noise(seed).blur(slope, 0.02)), std::nullopt) << exponent;
  }
}

TEST(Saturation, IsNotFoundInHeavyNoiseOrAfterOneLowPoint) {
  Curve flat = curve_of(octaves(8, 512), [](double) { return 283; });
  for (int seed = 0; seed < kSeeds; ++seed)
    ASSERT_EQ(find_saturation(Noise(seed).blur(flat, 0.2)), std::nullopt) << seed;
  flat[2].y /= 2;
  EXPECT_EQ(find_saturation(flat), std::nullopt);
}

Curve conflicts(int banks, int64_t last_stride) {
  return curve_of(counting(1, last_stride), [&](double stride) {
    const int banks_used = banks / std::gcd(static_cast<int>(stride), banks);
    return 21 + 2 * std::max(32 / banks_used, 1);
  });
}

TEST(Banks, AreCountedThroughNoise) {
  for (const int banks : {16, 32, 64}) {
    for (int seed = 0; seed < kSeeds; ++seed) {
      const auto found = find_banks(Noise(seed).blur(conflicts(banks, int64_t{2} * banks), 0.02));
      ASSERT_EQ(found.value_or(Banks{}).count, banks) << seed;
    }
  }
}

TEST(Banks, AreNotCountedFromTooFewStridesOrWithoutConflicts) {
  EXPECT_FALSE(find_banks(conflicts(32, 8)));
  EXPECT_FALSE(find_banks(conflicts(64, 64)));  // Twice the banks at twice the cost fit too.
  const Curve flat = curve_of(counting(1, 64), [](double) { return 23; });
  for (int seed = 0; seed < kSeeds; ++seed) ASSERT_FALSE(find_banks(Noise(seed).blur(flat, 0.1)));
}

TEST(Line, IsFittedOnlyIfItIsStraightAndRises) {
  const std::vector<int64_t> xs = octaves(1024, 8192, 2);
  const auto line =
      fit_line(Noise(1).blur(curve_of(xs, [](double x) { return 1 + x / 1e3; }), 0.01));
  ASSERT_TRUE(line);
  EXPECT_NEAR(line->intercept, 1, 0.1);
  EXPECT_NEAR(line->slope, 1e-3, 5e-5);
  EXPECT_FALSE(fit_line(curve_of(xs, [](double x) { return 1e4 - x; })));
  EXPECT_FALSE(fit_line(curve_of(xs, [](double x) { return x < 4000 ? 1 : 2; })));
  EXPECT_FALSE(fit_line({{1, 1}, {2, 2}, {3, 3}}));
}

std::vector<double> draw(const std::function<double(int)>& value) {
  std::vector<double> values(256);
  for (int i = 0; i < std::ssize(values); ++i) values[i] = value(i);
  return values;
}

TEST(Split, PartsTwoGroupsDespiteStrayValues) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    Noise noise(seed);
    auto values = draw([&](int i) { return (i % 3 == 0 ? 400 : 200) + 20 * noise.normal(); });
    values[7] = values[100] = 5000;
    ASSERT_NEAR(find_split(values).value_or(0), 300, 50) << seed;
  }
}

TEST(Split, LeavesOneGroupWhole) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    Noise noise(seed);
    ASSERT_FALSE(find_split(draw([&](int) { return 280 + 40 * noise.normal(); })));
    ASSERT_FALSE(find_split(draw([&](int) { return 200 + 200 * noise.uniform(); })));
    ASSERT_FALSE(find_split(draw([&](int i) { return (i < 12 ? 600 : 280) + noise.normal(); })));
    ASSERT_FALSE(find_split(draw([&](int i) { return (i < 128 ? 290 : 280) + noise.normal(); })));
  }
}

}  // namespace
}  // namespace warpgauge::testing
