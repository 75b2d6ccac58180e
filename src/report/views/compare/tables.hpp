#pragma once

// The tables of a comparison. One with nothing to show has no groups.

#include <vector>

#include "report/document/document.hpp"
#include "report/views/compare/changes.hpp"

namespace warpgauge::report {

using ChangeList = std::vector<const RowChange*>;

/// Each row's primary metric on both sides.
Table speeds_table(const ChangeList& changes);

/// A line for each figure that changed.
Table facts_table(const ChangeList& changes);

/// Each row's status on both sides, with the reason.
Table statuses_table(const ChangeList& changes);

/// For a terminal, where one long case would push the figures of every row past the edge.
void move_case_to_end(Table& table);

/// How many rows of each benchmark had each outcome.
Table benchmarks_table(const Changes& changes);

Table differences_table(const std::vector<Difference>& differences);

}  // namespace warpgauge::report
