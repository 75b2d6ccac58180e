#pragma once

// The rows of ceilings beside the datasheet.

#include <optional>

#include "core/datasheet.hpp"
#include "results/grouping.hpp"

namespace warpgauge::report {

/// None if the results do not describe the run.
Peaks peaks_of(const RunRows& run);

/// The peak of a ceiling's primary metric.
std::optional<double> datasheet_figure(const Result& row, const Peaks& peaks);

/// The row's own, or else from its datasheet figure: a run scores only the rows that have a time.
std::optional<double> percent_of_peak(const Result& row, const Peaks& peaks);

}  // namespace warpgauge::report
