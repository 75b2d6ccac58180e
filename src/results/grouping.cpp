#include "results/grouping.hpp"

#include <algorithm>
#include <string_view>
#include <unordered_map>

namespace warpgauge::report {
namespace {

/// The migration can only guess the kind of a row that failed.
BenchmarkKind kind_of(const Rows& rows) {
  const auto measured = std::ranges::find_if(rows, &Result::was_measured);
  return (measured == rows.end() ? rows.front() : *measured)->kind;
}

std::vector<Case> cases_of(const Rows& rows) {
  std::vector<Case> cases;
  const auto inputs_of = [](const Result& row) {
    return row.params.key() + "\n\n" + row.settings.key();
  };
  for (const Rows& same_inputs : split_by(rows, inputs_of)) {
    // A row that failed before it was timed has no mode, and is shown with those that have one.
    const auto timed =
        std::ranges::find_if(same_inputs, [](const Result* row) { return !row->timing.empty(); });
    const auto mode_of = [&](const Result& row) {
      const bool untimed = row.timing.empty() && row.status != Status::ok;
      return untimed && timed != same_inputs.end() ? (*timed)->timing : row.timing;
    };
    for (const Rows& same_mode : split_by(same_inputs, mode_of)) {
      cases.push_back({mode_of(*same_mode.front()), ours_first(same_mode)});
    }
  }
  return cases;
}

}  // namespace

std::optional<int64_t> axis_value(const Result& row) {
  const auto* value = std::get_if<int64_t>(row.params.find(row.axis));
  return row.axis.empty() || value == nullptr ? std::nullopt : std::optional(*value);
}

Rows ours_first(const Rows& rows) {
  Rows ours;
  Rows peers;
  for (const Result* row : rows) (is_peer(*row) ? peers : ours).push_back(row);
  ours.insert(ours.end(), peers.begin(), peers.end());
  return ours;
}

std::vector<RunRows> group_by_run(const ResultSet& results) {
  std::vector<RunRows> runs;
  std::unordered_map<std::string_view, size_t> places;
  const auto run_named = [&](const std::string& id, const RunInfo* info) -> RunRows& {
    const auto [place, is_new] = places.try_emplace(id, runs.size());
    if (is_new) runs.push_back({.id = id, .info = info});
    return runs[place->second];
  };
  for (const RunInfo& info : results.runs) run_named(info.id, &info);
  for (const Result& row : results.results) run_named(row.run, nullptr).rows.push_back(&row);
  for (RunRows& run : runs) {
    for (const Rows& rows : split_by(run.rows, [](const Result& row) { return row.benchmark; })) {
      run.benchmarks.push_back({rows.front()->benchmark, kind_of(rows), rows, cases_of(rows)});
    }
  }
  return runs;
}

}  // namespace warpgauge::report
