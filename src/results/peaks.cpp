#include "results/peaks.hpp"

#include "core/ceiling_rows.hpp"

namespace warpgauge::report {

Peaks peaks_of(const RunRows& run) {
  return run.info == nullptr ? Peaks{} : datasheet_peaks(run.info->device);
}

std::optional<double> datasheet_figure(const Result& row, const Peaks& peaks) {
  // The caches and the links have bandwidths too, but the datasheet's is that of DRAM.
  if (row.primary == metric::kBandwidth && row.benchmark == kDramBenchmark) {
    return peaks.bandwidth_gbs;
  }
  if (row.primary != metric::kFlops && row.primary != metric::kOps) return std::nullopt;
  const auto peak = peaks.gflops.find(unit_of(row));
  return peak == peaks.gflops.end() ? std::nullopt : std::optional(peak->second);
}

std::optional<double> percent_of_peak(const Result& row, const Peaks& peaks) {
  if (const auto percent = row.find_metric(metric::kOfPeak)) return percent;
  const auto measured = row.find_metric(row.primary);
  const auto peak = datasheet_figure(row, peaks);
  return measured && peak ? std::optional(100 * *measured / *peak) : std::nullopt;
}

}  // namespace warpgauge::report
