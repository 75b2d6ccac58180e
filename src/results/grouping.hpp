#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/result.hpp"

namespace warpgauge::report {

using Rows = std::vector<const Result*>;

/// The rows that may be compared: one run, benchmark, set of parameters, settings and timing mode.
struct Case {
  std::string timing;
  std::vector<const Result*> rows;  ///< Never empty. Ours come before the peers.
};

struct BenchmarkRows {
  std::string name;
  BenchmarkKind kind = BenchmarkKind::kernel;
  Rows rows;  ///< In the order of the results.
  std::vector<Case> cases;
};

struct RunRows {
  std::string id;
  const RunInfo* info = nullptr;    ///< Null if the results do not describe the run.
  std::vector<const Result*> rows;  ///< In the order of the results.
  std::vector<BenchmarkRows> benchmarks;

  /// 0 if it is not known.
  [[nodiscard]] int64_t l2_bytes() const { return info == nullptr ? 0 : info->device.l2_bytes; }
};

/// Splits `items` by the text that `key_of` gives, in order of first appearance.
template <class Item, class KeyOf>
std::vector<std::vector<const Item*>> split_by(const std::vector<const Item*>& items,
                                               const KeyOf& key_of) {
  std::vector<std::vector<const Item*>> parts;
  std::unordered_map<std::string, size_t> places;
  for (const Item* item : items) {
    const auto [place, is_new] = places.try_emplace(key_of(*item), parts.size());
    if (is_new) parts.emplace_back();
    parts[place->second].push_back(item);
  }
  return parts;
}

/// Where a row lies along its axis. Nothing unless that names a parameter that is a whole number.
std::optional<int64_t> axis_value(const Result& row);

/// Ours and then the peers', each in the order of `rows`.
Rows ours_first(const Rows& rows);

/// Runs, benchmarks and cases in order of first appearance. They point into `results`.
std::vector<RunRows> group_by_run(const ResultSet& results);

}  // namespace warpgauge::report
