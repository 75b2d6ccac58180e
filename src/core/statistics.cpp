#include "core/statistics.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "core/error.hpp"

namespace warpgauge {
namespace {

constexpr size_t kFewestToCompare = 5;

/// How many samples may be left off each end of `count`, while the rest enclose the true median
/// with 95% confidence. The number of samples below that median is binomial with p = 1/2.
size_t trimmed_per_side(size_t count) {
  const auto n = static_cast<double>(count);
  double log_term = -n * std::log(2.0);
  double tail = std::exp(log_term);
  size_t trimmed = 0;
  while (true) {
    const auto k = static_cast<double>(trimmed);
    log_term += std::log((n - k) / (k + 1));
    tail += std::exp(log_term);
    if (tail > 0.025) return trimmed;
    ++trimmed;
  }
}

}  // namespace

Estimate estimate(std::span<const double> samples) {
  if (samples.empty()) throw Error(ErrorKind::failed, "there are no samples to estimate from");
  std::vector<double> sorted(samples.begin(), samples.end());
  std::ranges::sort(sorted);
  const size_t count = sorted.size();
  const size_t trimmed = trimmed_per_side(count);
  return {.median = (sorted[(count - 1) / 2] + sorted[count / 2]) / 2,
          .low = sorted[trimmed],
          .high = sorted[count - 1 - trimmed]};
}

std::string to_string(Verdict verdict) {
  constexpr std::array kNames{"faster", "slower", "same", "inconclusive"};
  return kNames.at(static_cast<size_t>(verdict));
}

Verdict compare_times(std::span<const double> a, std::span<const double> b, double minimum_effect) {
  if (std::min(a.size(), b.size()) < kFewestToCompare) return Verdict::inconclusive;
  const Estimate x = estimate(a);
  const Estimate y = estimate(b);
  const double margin = 1 + minimum_effect;
  if (x.high <= y.low * margin && y.high <= x.low * margin) return Verdict::same;
  if (x.high < y.low && x.median * margin <= y.median) return Verdict::faster;
  if (y.high < x.low && y.median * margin <= x.median) return Verdict::slower;
  return Verdict::inconclusive;
}

}  // namespace warpgauge
