#pragma once

// The rows of ceilings beside the datasheet.

#include <optional>
#include <string>

#include "core/datasheet.hpp"
#include "report/grouping.hpp"

namespace warpgauge::report {

/// None if the results do not describe the run.
Peaks peaks_of(const RunRows& run);

/// For a column of them: a card that no datasheet lists has peaks derived from its attributes.
std::string title_of(const Peaks& peaks);

/// The peak of a ceiling's primary metric.
std::optional<double> datasheet_figure(const Result& row, const Peaks& peaks);

/// The row's own, or else from its datasheet figure: a run scores only the rows that have a time.
std::optional<double> percent_of_peak(const Result& row, const Peaks& peaks);

}  // namespace warpgauge::report
