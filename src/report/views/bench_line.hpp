#pragma once

#include <string>

#include "core/result.hpp"

namespace warpgauge::report {

/// One row as a line that needs no heading, for a user's own program to print.
std::string bench_line(const Result& row);

}  // namespace warpgauge::report
