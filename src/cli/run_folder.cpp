#include "cli/run_folder.hpp"

#include <fmt/chrono.h>

#include <cerrno>

#include "cli/arguments.hpp"
#include "core/error.hpp"
#include "core/results_file.hpp"
#include "core/text.hpp"

namespace warpgauge::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* kResultsFolder = "results";

fs::path newest_run_folder() {
  fs::path newest;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(kResultsFolder, ignored)) {
    if (!entry.is_directory(ignored)) continue;
    if (newest.empty() || entry.last_write_time(ignored) > fs::last_write_time(newest, ignored))
      newest = entry.path();
  }
  if (newest.empty())
    throw usage_error("--resume: there is no run under results/; name its folder with --out");
  return newest;
}

bool holds_rows(const fs::path& folder) {
  std::error_code error;
  const auto has_rows = [&](const fs::path& place) {
    return fs::file_size(place / kResultsFileName, error) > 0 && !error;
  };
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    if (has_rows(entry.path())) return true;
  }
  return has_rows(folder);
}

}  // namespace

fs::path new_run_folder() {
  const std::string stamp = fmt::format("{:%Y%m%d-%H%M%S}", fmt::localtime(std::time(nullptr)));
  for (int attempt = 1;; ++attempt) {
    fs::path folder =
        fs::path(kResultsFolder) / (attempt == 1 ? stamp : fmt::format("{}-{}", stamp, attempt));
    std::error_code error;
    if (fs::create_directories(folder, error)) return folder;
    if (!error) continue;
    errno = error.value();
    throw usage_error(system_failure("create the folder", folder) + "; --out names another");
  }
}

RunOptions resumed(RunOptions options) {
  if (options.out.empty()) options.out = newest_run_folder();
  const bool names_cases = options.selection != Selection{};
  if (!holds_rows(options.out)) {
    if (names_cases) return options;  // A job script may pass --resume from its first start on.
    throw usage_error("--resume: " + printable(options.out) + " holds no run");
  }
  ResultSet earlier;
  read_results(options.out, earlier);
  if (earlier.runs.empty() || earlier.runs.back().command.empty()) return options;
  const RunInfo& last = earlier.runs.back();
  const Command stored = with_context("the command stored in " + printable(options.out),
                                      [&] { return parse_arguments(last.command); });
  const auto* before = std::get_if<RunOptions>(&stored);
  if (before == nullptr) return options;
  if (!names_cases) {
    options.selection = before->selection;
    options.command = last.command;
    if (options.python.empty()) options.python = before->python;
    if (options.timeout == RunOptions{}.timeout) options.timeout = before->timeout;
  }
  if (options.device.empty())
    options.device = before->device.empty() ? last.device.uuid : before->device;
  return options;
}

}  // namespace warpgauge::cli
