#include "results/subset.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "results/sustained.hpp"

namespace warpgauge::report {
namespace {

/// The rows of the steps that those benchmarks ran whole.
void add_rows_of_steps(const NameSet& benchmarks, const RunRows& run,
                       std::set<const Result*>& needed) {
  std::vector<StepInfo> steps;
  for (const Result* row : run.rows) {
    for (const StepUse& use : row->steps) {
      if (use.part.empty() && benchmarks.contains(row->benchmark)) steps.push_back(use.step);
    }
  }
  const auto is_chosen = [&](const StepUse& use) {
    return std::ranges::find(steps, use.step) != steps.end();
  };
  for (const Result* row : run.rows) {
    if (std::ranges::any_of(row->steps, is_chosen)) needed.insert(row);
  }
}

}  // namespace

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
    if (and_ceilings) add_rows_of_steps(benchmarks, run, needed);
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
