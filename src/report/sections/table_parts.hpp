#pragma once

// What the tables that have a line for each result share.

#include <optional>
#include <string>
#include <vector>

#include "report/document/document.hpp"
#include "report/document/notes.hpp"
#include "results/grouping.hpp"
#include "results/peers.hpp"

namespace warpgauge::report {

/// The parameters, and whatever else sets the case apart.
RowGroup case_heading(const Case& each);

/// With only its label if it has figures, for the caller to add them.
Row begin_row(const Result& result, std::string label);

void append(Row& row, const std::vector<Cell>& cells);

/// The time, which is strong if this row is the fastest of its case, and its interval.
std::vector<Cell> time_cells(const Result& result, const Result* fastest);

/// Each is in the tone of the verdict, and empty if there is no comparison.
Cell ratio_cell(const std::optional<Comparison>& comparison);
Cell verdict_cell(const std::optional<Comparison>& comparison);

void add_unless_empty(Table& table, RowGroup group);

/// Gives the table its footnotes, and drops its empty columns.
void finish(Table& table, Legend& legend);

/// Adds a footnote about a column, if the table has it.
void explain(Table& table, const std::string& column, std::string text);

}  // namespace warpgauge::report
