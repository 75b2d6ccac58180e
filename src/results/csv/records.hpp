#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/files.hpp"

namespace warpgauge::report {

struct CsvRecord {
  std::vector<std::string> cells;  ///< Without their quotes.
  std::string where;               ///< "FILE:LINE" of its first line.
};

/// Splits a file into cells, by RFC 4180 but with the separator that its first record uses. Blank
/// rows and `sep=` lines are passed over.
class CsvRecords {
 public:
  explicit CsvRecords(const std::filesystem::path& path) : lines_(path) {}

  std::optional<CsvRecord> next();

 private:
  void learn_separator(std::string_view header);
  CsvRecord split_record(std::string line);

  /// Reads from the quote at `at` to its partner, which may be on a later line than `line`.
  std::string quoted_cell(std::string& line, size_t& at);

  LineReader lines_;
  char separator_ = 0;
  bool spaced_ = false;  ///< Whether a space follows each separator.
  size_t record_bytes_ = 0;
};

}  // namespace warpgauge::report
