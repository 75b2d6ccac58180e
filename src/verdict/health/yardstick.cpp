#include "verdict/health/yardstick.hpp"

#include <algorithm>
#include <set>

#include "core/ceiling_rows.hpp"
#include "core/datasheet.hpp"
#include "core/format.hpp"
#include "core/health_rows.hpp"
#include "core/marks.hpp"
#include "core/statistics.hpp"
#include "core/text.hpp"
#include "results/references.hpp"
#include "results/sources.hpp"

namespace warpgauge::health {
namespace {

bool is_sound(const Result& row) { return row.status == Status::ok && !is_busy(row); }

/// Sizes and lengths of time may differ, and a user's settings may not.
bool measures_the_same(const Result& known, const Result& row, int64_t l2_bytes) {
  if (known.benchmark != row.benchmark || !is_sound(known) || !known.settings.empty()) return false;
  if (!unit_of(row).empty()) return sets_ceiling(known, l2_bytes) && unit_of(known) == unit_of(row);
  if (row.benchmark != kDramBenchmark) return !known.find_metric(kElapsed);
  const Value* mix = known.params.find("mix");
  return sets_ceiling(known, l2_bytes) && mix != nullptr && *mix == Value(row.params.text("mix"));
}

std::optional<double> median_in(const ResultSet& results, const DeviceInfo& device,
                                const Result& row, const std::string& name) {
  std::set<std::string> runs;
  for (const RunInfo& run : results.runs) {
    if (is_same_model(run.device, device)) runs.insert(run.id);
  }
  std::vector<double> values;
  for (const Result& known : results.results) {
    if (!runs.contains(known.run) || !measures_the_same(known, row, device.l2_bytes)) continue;
    if (const auto value = known.find_metric(name); value && *value > 0) values.push_back(*value);
  }
  return values.empty() ? std::nullopt : std::optional(estimate(values).median);
}

}  // namespace

Yardstick::Yardstick(const std::string& source) : source_(source) {
  load_results(source, site_);
  if (const auto failed = std::ranges::find(site_.runs, true, &RunInfo::failed_check);
      failed != site_.runs.end()) {
    throw usage_error(
        fmt::format("{} holds a health check that failed (run {}), and a failed check is no "
                    "reference; give only the results of good cards",
                    printable(source), printable(failed->id)));
  }
  if (has_unfinished_check(site_)) {
    throw usage_error(printable(source) +
                      " holds a health check that left no verdict, and so may have failed");
  }
  const bool has_rates = std::ranges::any_of(site_.results, [](const Result& row) {
    return is_sound(row) && (row.benchmark == kDramBenchmark || row.benchmark == kTensor);
  });
  if (!has_rates) {
    throw usage_error(
        printable(source) +
        " has no rate to judge by; `check --out DIR` on a good, idle card records them");
  }
}

std::optional<Expectation> Yardstick::recorded(const DeviceInfo& device, const Result& row,
                                               const std::string& name) const {
  if (const auto value = median_in(site_, device, row, name)) return Expectation{*value, source_};
  const std::optional<std::string> built_in = reference_for(device);
  if (!built_in) return std::nullopt;
  const auto value = median_in(reference_named(*built_in), device, row, name);
  return value ? std::optional(Expectation{*value, *built_in}) : std::nullopt;
}

std::optional<Expectation> Yardstick::rate(const DeviceInfo& device, const Result& row) const {
  if (auto known = recorded(device, row, row.primary)) return known;
  const Peaks peaks = datasheet_peaks(device);
  const std::string source = peaks.model.empty() ? "the memory's clock and width" : "the datasheet";
  if (row.benchmark == kDramBenchmark && peaks.bandwidth_gbs)
    return Expectation{*peaks.bandwidth_gbs, source, true};
  // Of the other ceilings, only that of fp32 comes near the datasheet on every architecture.
  const bool is_load = row.benchmark == kTensor;
  const auto peak = peaks.gflops.find(is_load ? "tensor_fp16" : "fp32");
  if ((!is_load && unit_of(row) != "fp32") || peak == peaks.gflops.end()) return std::nullopt;
  return Expectation{peak->second, peaks.model.empty() ? "the SMs' count and clock" : source, true};
}

bool Yardstick::lacks(const DeviceInfo& device) const {
  return !source_.empty() && std::ranges::none_of(site_.runs, [&](const RunInfo& run) {
    return is_same_model(run.device, device);
  });
}

}  // namespace warpgauge::health
