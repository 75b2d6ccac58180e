#pragma once

#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "core/result.hpp"
#include "core/statistics.hpp"
#include "results/grouping.hpp"

namespace warpgauge::report {

/// A row, most often one of ours, against a peer's.
struct Comparison {
  const Result* peer = nullptr;
  double ratio = 0;  ///< The peer's time over ours, so above 1 ours is faster.
  Verdict verdict = Verdict::inconclusive;
};

using RowFilter = std::function<bool(const Result&)>;

constexpr bool is_any(const Result& /*row*/) { return true; }
inline bool is_ours(const Result& row) { return !is_peer(row); }

/// Of the rows that are ok, timed and admitted. Null if there is none.
const Result* fastest_row(const Case& among, const RowFilter& admits);

/// Nothing unless both `row` and `peer`, which may be null, are ok and timed.
std::optional<Comparison> compare_rows(const Result& row, const Result* peer);

/// The same, and nothing unless `row` is ours.
std::optional<Comparison> compare_with_peer(const Result& row, const Result* peer);

/// Against the case's best peer. A function of `warpgauge.compare` has the others for its peers.
std::optional<Comparison> compare_with_best(const Result& row, const Case& among,
                                            const Result* best_peer);

/// Each of our rows that has a peer, against the best of them.
using Comparisons = std::unordered_map<const Result*, Comparison>;
Comparisons compare_with_best_peers(const std::vector<RunRows>& runs);

inline bool is_operator(const Result& row) { return row.benchmark.starts_with("op/"); }

/// The ratios of our operators to the best of all peers in each case.
struct Standing {
  size_t cases = 0;
  double geomean = 0;
  double lowest = 0;
};

/// Nothing unless one of our operators was timed beside a peer.
std::optional<Standing> standing_of_operators(const std::vector<const RunRows*>& runs);

}  // namespace warpgauge::report
