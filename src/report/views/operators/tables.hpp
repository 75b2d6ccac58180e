#pragma once

// The tables of the views. Those with averages take the cases of one setup.

#include <functional>

#include "report/document/document.hpp"
#include "report/document/notes.hpp"
#include "report/views/operators/cases.hpp"

namespace warpgauge::report {

/// For each type of one operator, the average, minimum and maximum of each implementation.
Table spread_table(const Cases& cases);

/// For each operator and type, the average of each implementation.
Table averages_table(const Cases& cases);

/// Gives the title and subtitle of a case.
using CaseHeading = std::function<RowGroup(const OperatorCase&)>;

/// Each case, with a line for each implementation.
Table shapes_table(const Cases& cases, const CaseHeading& heading, Legend& legend);

/// The same with only the rows that no average holds. It has no groups if there are none.
Table left_out_table(const Cases& cases, const CaseHeading& heading, Legend& legend);

/// For each setup, how many of its rows are averaged, and why the others are not.
Table setups_table(const Cases& cases);

}  // namespace warpgauge::report
