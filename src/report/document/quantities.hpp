#pragma once

// Titles and formats that follow from a name, so that a new metric or parameter needs no entry.

#include <optional>
#include <string>
#include <string_view>

#include "core/params.hpp"
#include "report/document/document.hpp"
#include "results/units.hpp"

namespace warpgauge::report {

/// "shared per SM" from shared_per_sm.
std::string in_words(std::string_view name);

/// Without the unit: "L2 latency" from l2_latency_cycles.
std::string quantity_name(std::string_view name);

/// "latency (cycles)" or "GFLOP/s". A bare "size" or "time", since those cells have their own
/// units.
std::string quantity_title(std::string_view name);

/// To stand under that title: "32.1", "220 KiB".
Cell quantity_cell(std::string_view name, std::optional<double> value);

/// To stand alone: "32.1 cycles", "220 KiB".
std::string format_quantity(std::string_view name, double value);
Cell metric_cell(std::string_view name, std::optional<double> value);

/// As format_quantity(), but "966 TFLOP/s" for a rate of operations that is as high.
std::string format_rate(std::string_view name, double value);

/// As `--set` takes it, but a size has its unit.
std::string format_parameter(std::string_view name, const Value& value);

}  // namespace warpgauge::report
