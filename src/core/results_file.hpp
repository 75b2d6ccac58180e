#pragma once

#include <filesystem>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>

#include "core/files.hpp"
#include "core/result.hpp"

namespace warpgauge {

constexpr const char* kResultsFileName = "results.jsonl";

/// Takes a row that is neither a run nor a result.
using OtherRows = std::function<void(const nlohmann::ordered_json&)>;

/// Adds to `into` the rows of a results file, or of those that find_results() finds under a folder.
/// A torn last line is skipped with a warning; any other bad line is an error that names it.
void read_results(const std::filesystem::path& path, ResultSet& into, const OtherRows& other = {});

/// For a reader that ran out of memory. It frees `read`, to have room for the usage error.
[[noreturn]] void refuse_for_memory(const std::filesystem::path& path, ResultSet& read);

/// With its parents. False if it was there already. Throws a usage error.
bool create_folder(const std::filesystem::path& folder);

/// Appends rows to a folder's results file. Each call reaches the file whole or not at all.
class ResultsWriter {
 public:
  enum class Lock { no, yes };

  /// Creates the folder if need be, and drops a torn last line.
  explicit ResultsWriter(const std::filesystem::path& folder, Lock lock = Lock::yes);

  void append(const RunInfo& run);
  void append(std::span<const Result> results);
  void append_row(const std::string& json) { write_lines(json + "\n"); }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  void mend_last_line();
  void write_lines(const std::string& lines);

  std::filesystem::path path_;
  FileDescriptor file_;
};

}  // namespace warpgauge
