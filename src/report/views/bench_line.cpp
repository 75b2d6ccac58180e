#include "report/views/bench_line.hpp"

#include "core/format.hpp"
#include "core/text.hpp"
#include "report/document/describe.hpp"
#include "report/document/figures.hpp"

namespace warpgauge::report {

std::string bench_line(const Result& row) {
  std::vector<std::string> figures;
  if (const auto time_us = row.find_metric(metric::kTime))
    figures.emplace_back(trim(time_cell(time_us).text + " " + interval_cell(row).text));
  for (const auto& [name, unit] : {std::pair{metric::kBandwidth, " GB/s"},
                                   {metric::kFlops, " GFLOP/s"},
                                   {metric::kOps, " GOP/s"},
                                   {metric::kOfCeiling, "% of the ceiling"},
                                   {metric::kOfPeak, "% of the peak"}}) {
    if (const auto value = row.find_metric(name)) figures.push_back(format_number(*value) + unit);
  }
  if (const auto energy_j = row.find_metric(metric::kEnergy))
    figures.push_back(format_scaled(*energy_j, "J", 1e-9));
  std::vector<std::string> parts{
      join(figures, ", "),
      row.status == Status::ok ? "checked" : to_string(row.status) + ": " + row.reason};
  parts.insert(parts.end(), row.notes.begin(), row.notes.end());
  if (!row.throttle_reasons.empty())
    parts.push_back("throttled by " + join(row.throttle_reasons, ", "));
  return printable(fmt::format("{} {}: {}", row.benchmark.substr(row.benchmark.find('/') + 1),
                               to_string(row.params), join_known(parts, "; ")));
}

}  // namespace warpgauge::report
