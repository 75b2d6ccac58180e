#pragma once

// How much faster B is on the whole. No verdict depends on it.

#include <optional>
#include <string>
#include <vector>

#include "verdict/compare/compare.hpp"

namespace warpgauge::report {

using ChangeList = std::vector<const RowChange*>;

/// The geometric mean of A's time over B's, in which each benchmark counts once, so that no long
/// curve outweighs the rest. Nothing unless a row has a verdict and a ratio.
std::optional<double> mean_speedup(const ChangeList& rows);

struct GroupMean {
  std::string group;  ///< "op".
  bool of_peers = false;
  ChangeList rows;  ///< Those that the mean is of.
  size_t benchmarks = 0;
  double speedup = 0;
};

/// By name. Peers stand apart, since another commit of ours leaves them as they were.
std::vector<GroupMean> means_by_group(const Changes& changes);

}  // namespace warpgauge::report
