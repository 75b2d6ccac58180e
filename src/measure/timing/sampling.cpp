#include "measure/timing/sampling.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/statistics.hpp"

namespace warpgauge {
namespace {

/// Fewer give no verdict.
constexpr size_t kFewestRounds = 5;
/// From here an interval leaves out the extremes, so one stray sample does not decide it.
constexpr size_t kFewestPreciseRounds = 9;
constexpr size_t kMostRounds = 10'000;

}  // namespace

double tidy(double value) {
  if (value <= 0) return value;
  const double scale = std::pow(10.0, 5 - std::floor(std::log10(value)));
  return std::round(value * scale) / scale;
}

std::vector<double> times_of(std::span<const Sample> samples) {
  std::vector<double> times_us(samples.size());
  std::ranges::transform(samples, times_us.begin(), &Sample::time_us);
  return times_us;
}

bool have_enough(std::span<const std::vector<double>> times_us, double elapsed_ms,
                 const Settings& settings) {
  if (times_us.empty()) return true;
  const size_t rounds = times_us.front().size();
  if (rounds < kFewestRounds) return false;
  if (rounds >= kMostRounds ||
      elapsed_ms >= settings.budget_ms * static_cast<double>(times_us.size())) {
    return true;
  }
  return rounds >= kFewestPreciseRounds && std::ranges::all_of(times_us, [&](const auto& times) {
           return estimate(times).relative_error() <= settings.precision;
         });
}

void summarise(std::span<const Sample> samples, const Cost& cost, const std::string& primary,
               Result& row) {
  const auto bytes = static_cast<double>(cost.read_bytes + cost.written_bytes);
  const auto as = [&](const std::string& name, double time_us) {
    if (name == metric::kTime) return tidy(time_us);
    return tidy((name == metric::kBandwidth ? bytes : cost.flops) / time_us / 1e3);
  };
  const Estimate time = estimate(times_of(samples));
  row.metrics[metric::kTime] = tidy(time.median);
  row.metrics[metric::kTimeLow] = tidy(time.low);
  row.metrics[metric::kTimeHigh] = tidy(time.high);
  if (bytes > 0) {
    row.metrics[metric::kReadBytes] = static_cast<double>(cost.read_bytes);
    row.metrics[metric::kWrittenBytes] = static_cast<double>(cost.written_bytes);
    row.metrics[metric::kBandwidth] = as(metric::kBandwidth, time.median);
  }
  const std::string rate = cost.is_integer ? metric::kOps : metric::kFlops;
  if (cost.flops > 0) row.metrics[rate] = as(rate, time.median);
  if (cost.tokens > 0)
    row.metrics[metric::kTokens] = tidy(static_cast<double>(cost.tokens) * 1e6 / time.median);
  if (const auto energy_j = row.find_metric(metric::kEnergy); energy_j > 0 && cost.flops > 0)
    row.metrics[metric::kOpsPerJoule] = tidy(cost.flops / energy_j.value_or(1));
  row.primary = primary == metric::kFlops ? rate : primary;
  row.better = primary == metric::kTime ? "lower" : "higher";

  std::vector<double> clocks_mhz;
  std::set<std::string> reasons;
  for (const Sample& sample : samples) {
    if (!sample.throttle_reasons.empty()) row.throttled_samples.push_back(std::ssize(row.samples));
    reasons.insert(sample.throttle_reasons.begin(), sample.throttle_reasons.end());
    if (sample.clock_mhz) clocks_mhz.push_back(*sample.clock_mhz);
    row.samples.push_back(as(primary, sample.time_us));
  }
  row.throttle_reasons.assign(reasons.begin(), reasons.end());
  if (clocks_mhz.empty()) return;
  row.metrics[metric::kClock] = estimate(clocks_mhz).median;
  if (const auto [low, high] = std::ranges::minmax(clocks_mhz); low < high)
    row.metrics.insert({{metric::kClockLow, low}, {metric::kClockHigh, high}});
}

}  // namespace warpgauge
