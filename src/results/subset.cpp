#include "results/subset.hpp"

namespace warpgauge::report {

Names benchmarks_in(const ResultSet& results) {
  Names names;
  for (const Result& row : results.results) names.insert(row.benchmark);
  return names;
}

LeftOut keep_only(const Names& benchmarks, bool and_ceilings, ResultSet& results) {
  Names kept_runs;
  Names scored_runs;
  for (const Result& row : results.results) {
    if (!benchmarks.contains(row.benchmark)) continue;
    kept_runs.insert(row.run);
    if (and_ceilings && row.kind == BenchmarkKind::kernel) scored_runs.insert(row.run);
  }
  LeftOut left_out;
  left_out.rows = std::erase_if(results.results, [&](const Result& row) {
    const bool is_needed = row.kind == BenchmarkKind::ceiling && scored_runs.contains(row.run);
    if (is_needed || benchmarks.contains(row.benchmark)) return false;
    left_out.failures += is_failure(row.status) ? 1 : 0;
    return true;
  });
  std::erase_if(results.runs,
                [&](const RunInfo& run) { return !run.check && !kept_runs.contains(run.id); });
  return left_out;
}

}  // namespace warpgauge::report
