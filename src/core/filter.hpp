#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpgauge {

class ScratchFolder;

/// Runs a program whose standard input is a file that holds `input`, and gives its standard output.
/// `command[0]` is a path. If it fails, the error has the first line of its standard error.
std::string run_filter(const std::vector<std::string>& command, std::string_view input);

/// The same with no input, for a program that starts others and has temporary files. Those go in
/// `folder`. All its processes are killed when it ends, or when the user stops the command.
std::string run_in(const ScratchFolder& folder, const std::vector<std::string>& command);

}  // namespace warpgauge
