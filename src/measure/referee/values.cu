#include <numeric>

#include "measure/inputs/generator.cuh"
#include "measure/referee/elements.cuh"
#include "measure/referee/fold.cuh"
#include "measure/referee/values.hpp"

namespace warpgauge {
namespace {

struct RangeTotal : ValueRange {
  WG_HOST_DEVICE void merge(const RangeTotal& other) {
    least = fmin(least, other.least);
    most = fmax(most, other.most);
    has_special = has_special || other.has_special;
    is_discrete = is_discrete && other.is_discrete;
    is_ascending = is_ascending && other.is_ascending;
  }
};

/// Counts magnitudes by their exponent as a float, four exponents to a bin.
struct Histogram {
  static constexpr int kBins = 64;
  float counts[kBins] = {};

  WG_HOST_DEVICE static int bin_of(double size) {
    return static_cast<int>(fmin(fmax((logb(size) + 128) / 4, 0.0), kBins - 1.0));
  }

  WG_HOST_DEVICE void merge(const Histogram& other) {
    for (int bin = 0; bin < kBins; ++bin) counts[bin] += other.counts[bin];
  }

  /// The first empty bin above a fair share of the values.
  [[nodiscard]] int first_gap() const {
    const double all = std::accumulate(std::begin(counts), std::end(counts), 0.0);
    double seen = 0;
    int bin = 0;
    for (; bin < kBins && (counts[bin] > 0 || seen < std::max(16.0, all / 100)); ++bin)
      seen += counts[bin];
    return bin;
  }
};

struct Squares {
  double sum = 0;
  double count = 0;

  WG_HOST_DEVICE void merge(const Squares& other) {
    sum += other.sum;
    count += other.count;
  }
};

struct FingerprintTotal : Fingerprint {
  WG_HOST_DEVICE void merge(const FingerprintTotal& other) {
    for (size_t k = 0; k < sums.size(); ++k) sums[k] += other.sums[k];
    squares += other.squares;
  }
};

}  // namespace

ValueRange range_of(const Place& place, const Tensor& values) {
  const bool is_dense = values.is_dense();
  return fold<RangeTotal>(place, values.count(), [=] WG_HOST_DEVICE(RangeTotal & total, int64_t i) {
    const auto at = [&](int64_t n) { return element(values, is_dense ? n : offset_of(values, n)); };
    const double value = at(i);
    total.is_ascending = total.is_ascending && (i == 0 || at(i - 1) <= value);
    if (is_special(value, values.dtype)) {
      total.has_special = true;
      return;
    }
    total.least = fmin(total.least, value);
    total.most = fmax(total.most, value);
    int exponent = 0;
    total.is_discrete =
        total.is_discrete && (value == rint(value) || fabs(frexp(value, &exponent)) == 0.5);
  });
}

double typical_size(const Place& place, const Tensor& values) {
  const auto count_size = [=] WG_HOST_DEVICE(Histogram & total, int64_t i) {
    const double size = fabs(element(values, i));
    if (size > 0 && std::isfinite(size)) ++total.counts[Histogram::bin_of(size)];
  };
  const int gap = fold<Histogram>(place, values.count(), count_size).first_gap();
  const auto squares =
      fold<Squares>(place, values.count(), [=] WG_HOST_DEVICE(Squares & total, int64_t i) {
        const double size = fabs(element(values, i));
        if (size > 0 && std::isfinite(size) && Histogram::bin_of(size) < gap)
          total.merge({size * size, 1});
      });
  return squares.count > 0 ? std::sqrt(squares.sum / squares.count) : 0;
}

double Fingerprint::distance_to(const Fingerprint& other) const {
  double total = 0;
  for (size_t k = 0; k < sums.size(); ++k) total += std::pow(sums.at(k) - other.sums.at(k), 2);
  return std::sqrt(total / static_cast<double>(sums.size()));
}

Fingerprint fingerprint_of(const Place& place, const Tensor& values) {
  const auto add = [=] WG_HOST_DEVICE(FingerprintTotal & total, int64_t i) {
    const double value = element(values, i);
    if (is_special(value, values.dtype)) return;
    const uint64_t signs = random_bits(1, i);
    for (size_t k = 0; k < total.sums.size(); ++k)
      total.sums[k] += (signs >> k & 1U) != 0 ? value : -value;
    total.squares += value * value;
  };
  return fold<FingerprintTotal>(place, values.count(), add);
}

}  // namespace warpgauge
