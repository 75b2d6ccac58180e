#pragma once

// Numbers as people read them. An absent or non-finite figure gives an empty cell.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/digits.hpp"
#include "core/result.hpp"
#include "report/document/document.hpp"

namespace warpgauge::report {

/// "220 KiB", "1.5 MiB". A size that is round in decimal keeps its unit: "1.5 MB".
std::string format_binary_size(double size_bytes);

/// "50 MiB" if the size is a whole number of some binary unit, else "85.5 GB".
std::string format_size(int64_t size_bytes);

/// "312 µJ", "1.50 GB": with the SI prefix that suits it, but none for less than `least_step`.
std::string format_scaled(double value, std::string_view unit, double least_step);

/// "1 row", "1,200 rows". Its translation is that of "{} rows".
std::string format_count(size_t count, std::string_view noun);

/// "5%" from 0.05.
std::string format_percentage(double fraction);

Cell number_cell(std::optional<double> value);
Cell count_cell(size_t count);

/// Four significant digits, in the unit that suits them: "91.23 µs", "1.204 ms".
Cell time_cell(std::optional<double> time_us);

Cell percent_cell(std::optional<double> percent);

/// "±0.4%": half of the 95% interval of the row's primary metric.
Cell interval_cell(const Result& row);

/// "1.04×".
Cell ratio_cell(double ratio);

}  // namespace warpgauge::report
