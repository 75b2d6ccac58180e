#include "verdict/compare/means.hpp"

#include <cmath>
#include <map>
#include <utility>

#include "verdict/compare/gate.hpp"

namespace warpgauge::report {
namespace {

bool has_ratio(const RowChange& change) { return has_verdict(change) && change.time_ratio; }

std::vector<ChangeList> by_benchmark(const ChangeList& rows) {
  return split_by(rows, [](const RowChange& change) { return change.row().benchmark; });
}

}  // namespace

std::optional<double> mean_speedup(const ChangeList& rows) {
  ChangeList judged = rows;
  std::erase_if(judged, [](const RowChange* change) { return !has_ratio(*change); });
  if (judged.empty()) return std::nullopt;
  const std::vector<ChangeList> benchmarks = by_benchmark(judged);
  double sum = 0;
  for (const ChangeList& benchmark : benchmarks) {
    for (const RowChange* change : benchmark)
      sum -= std::log(change->time_ratio.value_or(1)) / static_cast<double>(benchmark.size());
  }
  return std::exp(sum / static_cast<double>(benchmarks.size()));
}

std::vector<GroupMean> means_by_group(const Changes& changes) {
  std::map<std::pair<std::string, bool>, ChangeList> groups;
  for (const RowChange& change : changes.rows) {
    const Result& row = change.row();
    if (has_ratio(change))
      groups[{row.benchmark.substr(0, row.benchmark.find('/')), is_peer(row)}].push_back(&change);
  }
  std::vector<GroupMean> means;
  means.reserve(groups.size());
  for (const auto& [key, rows] : groups) {
    means.push_back(
        {key.first, key.second, rows, by_benchmark(rows).size(), mean_speedup(rows).value_or(1)});
  }
  return means;
}

}  // namespace warpgauge::report
