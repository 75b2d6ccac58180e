#pragma once

// Numbers as people read them. An absent or non-finite figure gives an empty cell.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "report/document.hpp"

namespace warpgauge::report {

/// "3,142", "31.4", "0.314": whole from 100 up, and three significant digits below that.
std::string format_number(double value);

/// "50 MiB" if the size is a whole number of some binary unit, else "85.5 GB".
std::string format_size(int64_t size_bytes);

/// "1 row", "1,200 rows".
std::string format_count(size_t count, std::string_view noun);

Cell number_cell(std::optional<double> value);
Cell count_cell(size_t count);

/// Four significant digits, in the unit that suits them: "91.23 µs", "1.204 ms".
Cell time_cell(std::optional<double> time_us);

/// A figure with the unit that the name of its metric ends in: "3,142 GB/s".
Cell metric_cell(std::string_view name, std::optional<double> value);

Cell percent_cell(std::optional<double> percent);

/// "±0.4%" from 0.004.
Cell interval_cell(std::optional<double> relative_error);

/// "1.04×".
Cell ratio_cell(double ratio);

}  // namespace warpgauge::report
