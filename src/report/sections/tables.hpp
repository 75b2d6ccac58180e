#pragma once

// The tables of one run. Each has no groups if it has no rows.

#include "report/document/document.hpp"
#include "report/document/notes.hpp"
#include "report/sections/skipped.hpp"
#include "results/grouping.hpp"
#include "results/references.hpp"

namespace warpgauge::report {

/// The measurements of the card, beside its datasheet and a reference.
Table ceilings_table(const RunRows& run, const Beside& beside, const SkippedRows& skipped,
                     Legend& legend);

/// Each case of a kernel, with a line for each implementation. Tiers are held against naive.
Table kernel_table(const BenchmarkRows& benchmark, const SkippedRows& skipped, Legend& legend);

/// The rows that were wrong, crashed, timed out or did not fit.
Table problems_table(const RunRows& run);

/// The range of the ratios of each of our implementations to each kind of peer, and of the tuned
/// tiers to the naive one. Their mean mixes sizes, so only a view of averages asks for it.
Table peers_table(const RunRows& run, bool with_mean = false);

}  // namespace warpgauge::report
