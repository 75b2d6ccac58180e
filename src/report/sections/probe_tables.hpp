#pragma once

// The tables of a probe, whose columns follow from its rows.

#include "report/document/document.hpp"
#include "report/sections/probe_rows.hpp"

namespace warpgauge::report {

/// A line for each of `rows`: its parameters, metrics, notes and machine code.
Table figures_table(const ProbeRows& probe, const Rows& rows);

/// A line for each metric of `row`.
Facts figures_list(const ProbeRows& probe, const Result& row);

/// A line for each of `rows`, which have no figures, to say why.
RowGroup each_reason(const ProbeRows& probe, const Rows& rows);

/// The same in a few lines: one for rows that share their reason, and a few reasons for each
/// status. A sweep that fails tends to fail at every point.
RowGroup main_reasons(const ProbeRows& probe, const Rows& rows);

}  // namespace warpgauge::report
