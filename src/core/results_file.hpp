#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "core/files.hpp"
#include "core/result.hpp"

namespace warpgauge {

constexpr const char* kResultsFileName = "results.jsonl";

/// Adds to `into` the rows of a results file, of a run's folder, or of a folder of such folders.
/// A torn last line is skipped with a warning; any other bad line is an error that names it.
void read_results(const std::filesystem::path& path, ResultSet& into);

/// Appends rows to a folder's results file. Each call reaches the file whole or not at all.
class ResultsWriter {
 public:
  /// Creates the folder if need be, and drops a torn last line.
  explicit ResultsWriter(const std::filesystem::path& folder);

  void append(const RunInfo& run);
  void append(std::span<const Result> results);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  void mend_last_line();
  void write_lines(const std::string& lines);

  std::filesystem::path path_;
  FileDescriptor file_;
};

}  // namespace warpgauge
