#pragma once

#include <cstdint>

#include "report/document/document.hpp"
#include "results/steps.hpp"

namespace warpgauge::report {

/// A line for each kernel of the step.
Table parts_table(const StepTable& step);

/// Its floor, the sum of its kernels, and each implementation's run. It has no groups if there is
/// no such figure.
Table totals_table(const StepTable& step);

/// A line for each batch and length.
Table sweep_table(const StepTables& sweep, int64_t memory_bytes);

}  // namespace warpgauge::report
