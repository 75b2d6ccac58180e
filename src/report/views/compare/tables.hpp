#pragma once

// The tables of a comparison. One with nothing to show has no groups.

#include <vector>

#include "report/document/document.hpp"
#include "report/views/compare/changes.hpp"
#include "verdict/compare/means.hpp"

namespace warpgauge::report {

/// Each row's primary metric on both sides.
Table speeds_table(const ChangeList& changes);

/// A line for each figure that changed.
Table facts_table(const ChangeList& changes);

/// Each row's status on both sides, with the reason.
Table statuses_table(const ChangeList& changes);

/// For a terminal, where one long case would push the figures of every row past the edge.
void move_case_to_end(Table& table);

/// The mean speed-up of each benchmark or group, and how many of its rows had each outcome.
Table benchmarks_table(const Changes& changes);
Table groups_table(const std::vector<GroupMean>& means);

Table differences_table(const std::vector<Difference>& differences);

}  // namespace warpgauge::report
