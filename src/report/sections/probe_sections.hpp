#pragma once

#include <vector>

#include "report/document/document.hpp"
#include "results/grouping.hpp"

namespace warpgauge::report {

/// A section for each probe of the run, with every row, and the findings under the figures.
std::vector<Section> probe_pages(const RunRows& run);

/// The same without the findings. Long tables are cut short, unless there is only one probe.
std::vector<Section> probe_screens(const RunRows& run);

/// The findings of all the probes, each labelled with its probe.
Facts findings_of(const RunRows& run);

}  // namespace warpgauge::report
