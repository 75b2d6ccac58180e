#include "results/subset.hpp"

#include <utility>
#include <vector>

#include "results/sustained.hpp"

namespace warpgauge::report {

NameSet benchmarks_in(const ResultSet& results) {
  NameSet names;
  for (const Result& row : results.results) names.insert(row.benchmark);
  return names;
}

LeftOut keep_only(const NameSet& benchmarks, bool and_ceilings, ResultSet& results) {
  NameSet kept_runs;
  std::set<const Result*> needed;
  for (const RunRows& run : group_by_run(results)) {
    const SustainedRates sustained(run.rows);
    bool has_kernel = false;
    for (const Result* row : run.rows) {
      if (!benchmarks.contains(row->benchmark)) continue;
      kept_runs.insert(run.id);
      if (!and_ceilings || row->kind != BenchmarkKind::kernel) continue;
      has_kernel = true;
      needed.insert(sustained.of_unit(sustained.unit_bounding(*row)));
    }
    for (const Result* row : run.rows) {
      if (has_kernel && row->kind == BenchmarkKind::ceiling) needed.insert(row);
    }
  }
  LeftOut left_out;
  std::vector<Result> kept;
  for (Result& row : results.results) {
    if (needed.contains(&row) || benchmarks.contains(row.benchmark)) {
      kept.push_back(std::move(row));
      continue;
    }
    ++left_out.rows;
    left_out.failures += is_failure(row.status) ? 1 : 0;
  }
  results.results = std::move(kept);
  std::erase_if(results.runs,
                [&](const RunInfo& run) { return !run.check && !kept_runs.contains(run.id); });
  return left_out;
}

}  // namespace warpgauge::report
