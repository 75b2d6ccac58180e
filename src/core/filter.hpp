#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpgauge {

/// Runs a program whose standard input is a file that holds `input`, and gives its standard output.
/// `command[0]` is a path. If it fails, the error has the first line of its standard error.
std::string run_filter(const std::vector<std::string>& command, std::string_view input);

}  // namespace warpgauge
