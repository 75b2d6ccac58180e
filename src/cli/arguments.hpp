#pragma once

#include <string>
#include <variant>
#include <vector>

#include "cli/commands.hpp"

namespace warpgauge::cli {

/// The whole answer, as to --help.
struct ShowText {
  std::string text;
};

using Command = std::variant<RunOptions, GemmOptions, PtxOptions, StepCommandOptions, BenchOptions,
                             ListOptions, DevicesOptions, ModelOptions, ReportOptions,
                             CompareOptions, CheckOptions, FleetOptions, WorkerOptions, ShowText>;

/// `words` start with the program's name. Throws a usage error.
Command parse_arguments(const std::vector<std::string>& words);

}  // namespace warpgauge::cli
