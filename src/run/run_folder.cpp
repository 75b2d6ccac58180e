#include "run/run_folder.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <fstream>
#include <limits>

#include "core/error.hpp"
#include "core/results_file.hpp"
#include "core/text.hpp"

namespace warpgauge {
namespace {

namespace fs = std::filesystem;

constexpr const char* kResultsFolder = "results";

fs::file_time_type written_at(const fs::path& file) {
  std::error_code ignored;
  return fs::last_write_time(file, ignored);
}

/// A run that is killed as it starts leaves an empty file, or part of a line.
bool has_a_whole_line(const fs::path& file) {
  return std::ifstream(file).ignore(std::numeric_limits<std::streamsize>::max(), '\n').good();
}

/// The folder's own results file, or else those of its GPUs.
std::vector<fs::path> results_files(const fs::path& folder) {
  std::error_code ignored;
  if (fs::exists(folder / kResultsFileName, ignored)) return {folder / kResultsFileName};
  std::vector<fs::path> files;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().filename();
    const fs::path file = entry.path() / kResultsFileName;
    if (name.starts_with("gpu") && name.find_first_not_of("0123456789", 3) == std::string::npos &&
        fs::exists(file, ignored)) {
      files.push_back(file);
    }
  }
  return files;
}

}  // namespace

fs::path new_run_folder() {
  const std::string stamp = fmt::format("{:%Y%m%d-%H%M%S}", fmt::localtime(std::time(nullptr)));
  for (int attempt = 1;; ++attempt) {
    fs::path folder =
        fs::path(kResultsFolder) / (attempt == 1 ? stamp : fmt::format("{}-{}", stamp, attempt));
    try {
      if (create_folder(folder)) return folder;
    } catch (const Error& error) {
      throw usage_error(std::string(error.what()) + "; --out names another");
    }
  }
}

// A folder's own time says nothing, since writing a report in it changes that.
fs::path newest_run_folder() {
  fs::path newest;
  auto latest = fs::file_time_type::min();
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(kResultsFolder, ignored)) {
    for (const fs::path& file : results_files(entry.path())) {
      if (written_at(file) <= latest) continue;
      latest = written_at(file);
      newest = entry.path();
    }
  }
  if (newest.empty())
    throw usage_error("there is no run under results/; name its folder with --out");
  return newest;
}

bool is_split_by_gpu(const fs::path& folder) {
  const std::vector<fs::path> files = results_files(folder);
  return !files.empty() && files.front() != folder / kResultsFileName;
}

fs::path folder_of_gpu(const fs::path& folder, int index, size_t gpu_count) {
  if (!is_split_by_gpu(folder)) {
    if (gpu_count == 1) return folder;
    if (!results_files(folder).empty()) {
      throw usage_error("--out: " + printable(folder.string()) +
                        " holds a run on one GPU; name another folder for a run on several");
    }
  }
  return folder / fmt::format("gpu{}", index);
}

std::optional<RunInfo> last_run_in(const fs::path& folder) {
  std::vector<fs::path> files = results_files(folder);
  std::erase_if(files, [](const fs::path& file) { return !has_a_whole_line(file); });
  if (files.empty()) return std::nullopt;
  ResultSet earlier;
  read_results(*std::ranges::max_element(files, {}, written_at), earlier);
  return earlier.runs.empty() ? std::nullopt : std::optional(earlier.runs.back());
}

}  // namespace warpgauge
