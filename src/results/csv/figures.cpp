#include "results/csv/figures.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <vector>

#include "core/ceiling_rows.hpp"
#include "core/datasheet.hpp"
#include "core/format.hpp"
#include "core/statistics.hpp"

namespace warpgauge::report {
namespace {

/// Reports show four digits, so a figure that is this close reads the same.
constexpr double kTolerance = 5e-4;

/// For figures that are related only roughly. A lost decimal mark is a factor of 1,000.
constexpr double kRoughly = 4;

/// Keeps the first figure of a row that is not where it should be.
class Audit {
 public:
  explicit Audit(const Result& row) : row_(row) {}

  /// Zero, which no relation here can use, stands for absent.
  double operator[](std::string_view name) const { return row_.find_metric(name).value_or(0); }

  void between(const std::string& name, double low, double high, std::string_view source) {
    const auto value = row_.find_metric(name);
    if (found || !value || !std::isfinite(low) || !std::isfinite(high)) return;
    if (*value >= low - kTolerance * std::abs(low) && *value <= high + kTolerance * std::abs(high))
      return;
    found = {name, low == high ? fmt::format("{}, by which it is {:.6g}", source, low)
                               : fmt::format("{}, by which it is from {:.6g} to {:.6g}", source,
                                             low, high)};
  }

  /// Each figure that `expected` comes from may be rounded too.
  void near(const std::string& name, double expected, std::string_view source) {
    if (expected > 0 && std::abs((*this)[name] - expected) > 3 * kTolerance * expected)
      between(name, expected, expected, source);
  }

  void roughly(const std::string& name, double low, double high, std::string_view source) {
    if (low > 0) between(name, low / kRoughly, high * kRoughly, source);
  }

  std::optional<Contradiction> found;

 private:
  const Result& row_;
};

void audit_rates(Audit& audit, const Result& row) {
  using namespace metric;
  const double time_us = audit[kTime];
  if (audit[kTimeLow] > 0 && audit[kTimeHigh] > 0)
    audit.between(kTime, audit[kTimeLow], audit[kTimeHigh], "time_low_us and time_high_us");
  audit.near(kBandwidth, (audit[kReadBytes] + audit[kWrittenBytes]) / time_us / 1e3,
             "the bytes and the time");
  audit.near(kOpsPerJoule, operation_rate(row).value_or(0) * time_us * 1e3 / audit[kEnergy],
             "the rate, the time and energy_j");
  // A call makes a token for each of its batch.
  const auto* batch = std::get_if<int64_t>(row.params.find("batch"));
  if (batch != nullptr)
    audit.near(kTokens, static_cast<double>(*batch) * 1e6 / time_us, "the batch and the time");
}

void audit_clocks(Audit& audit, const Result& row) {
  using namespace metric;
  if (audit[kClockLow] > 0 && audit[kClockHigh] > 0)
    audit.between(kClock, audit[kClockLow], audit[kClockHigh], "its least and greatest value");
  constexpr std::string_view kUnit = "_cycles";
  for (const auto& [name, cycles] : row.metrics) {
    if (!name.ends_with(kUnit)) continue;
    // Some are at the clock under load, which is lower.
    const double time_ns = cycles / audit[kClock] * 1e3;
    audit.roughly(name.substr(0, name.size() - kUnit.size()) + "_ns", time_ns, time_ns,
                  name + " and clock_mhz");
  }
}

/// Only roughly, since the datasheet's figures may have been corrected since the file was written.
void audit_shares(Audit& audit, const Result& row, const DeviceInfo& device) {
  using namespace metric;
  const double of_peak = std::max(audit[kOfPeakBandwidth], audit[kOfPeakCompute]);
  audit.near(kOfPeak, of_peak, "the larger of the two other shares of the peak");
  if (of_peak == 0) return;
  const Peaks peaks = datasheet_peaks(device);
  const double of_dram = 100 * audit[kBandwidth] / peaks.bandwidth_gbs.value_or(0);
  audit.roughly(kOfPeakBandwidth, of_dram, of_dram, "bandwidth_gbs and the card's peak");
  const bool has_compute = audit[kOfPeakCompute] > 0;
  if (has_compute && !peaks.model.empty() && !peaks.gflops.empty()) {
    const auto [least, most] = std::ranges::minmax(std::views::values(peaks.gflops));
    for (const char* rate : {kFlops, kOps}) {
      audit.roughly(rate, least * audit[kOfPeakCompute] / 100, most * audit[kOfPeakCompute] / 100,
                    "percent_of_peak_compute and the card's peaks");
    }
  }
  // A ceiling is under its peak, and far under it on a GPU that is shared or partitioned.
  constexpr double kLowestCeiling = 0.02;
  if (has_compute || !operation_rate(row))
    audit.roughly(kOfCeiling, of_peak, of_peak / kLowestCeiling, "percent_of_peak");
}

/// Whether `value` is `exact` to fewer decimals.
bool is_rounded_from(double value, double exact) {
  constexpr int kMostDecimals = 15;
  for (int decimals = 0; decimals <= kMostDecimals; ++decimals) {
    const double scale = std::pow(10.0, decimals);
    const bool has_no_more = std::round(value * scale) / scale == value;
    // A tie may go either way.
    if (has_no_more) return std::abs(value - exact) * scale <= 0.5 + 1e-6;
  }
  return false;
}

}  // namespace

std::optional<Contradiction> contradicts_exact(const Metrics& cells, const Metrics& exact) {
  for (const auto& [name, value] : cells) {
    const auto copy = exact.find(name);
    if (copy == exact.end()) return Contradiction{name, "exact_metrics, which has no such figure"};
    if (std::abs(value - copy->second) <= 1e-5 * std::abs(copy->second) ||
        is_rounded_from(value, copy->second)) {
      continue;
    }
    return Contradiction{name, fmt::format("exact_metrics, by which it is {}", copy->second)};
  }
  return std::nullopt;
}

std::optional<Contradiction> contradicts_samples(const Result& row) {
  if (row.samples.empty() || row.primary.empty() || !row.was_measured()) return std::nullopt;
  constexpr std::string_view kSource = "the row's samples";
  std::vector<double> sorted = row.samples;
  std::ranges::sort(sorted);
  const double median = estimate(sorted).median;
  if (!row.find_metric(row.primary))
    return Contradiction{row.primary, fmt::format("{}, by which it is {:.6g}", kSource, median)};
  Audit audit(row);
  if (row.primary == metric::kTime) {
    audit.between(row.primary, median, median, kSource);
    audit.between(metric::kTimeLow, sorted.front(), median, kSource);
    audit.between(metric::kTimeHigh, median, sorted.back(), kSource);
    return audit.found;
  }
  // The rate at the median time is not the median of an even count of rates, but is between the
  // middle two.
  audit.between(row.primary, sorted[(sorted.size() - 1) / 2], sorted[sorted.size() / 2], kSource);
  const double work = audit[metric::kTime] * audit[row.primary];
  if (work > 0 && sorted.front() > 0) {
    for (const char* end : {metric::kTimeLow, metric::kTimeHigh})
      audit.between(end, work / sorted.back(), work / sorted.front(), "time_us and the samples");
  }
  return audit.found;
}

std::optional<Contradiction> contradicts_others(const Result& row, const DeviceInfo& device) {
  if (!row.was_measured()) return std::nullopt;
  Audit audit(row);
  audit_rates(audit, row);
  audit_clocks(audit, row);
  audit_shares(audit, row, device);
  return audit.found;
}

}  // namespace warpgauge::report
