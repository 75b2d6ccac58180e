#pragma once

// What one cell of a CSV report means, also after a spreadsheet has saved it.

#include <cstdint>
#include <string>
#include <string_view>

namespace warpgauge::report {

/// As it is written: printable, quoted, and behind an apostrophe if a spreadsheet would alter it.
std::string text_cell(std::string_view raw, bool always_protect = false);

/// Whether `text` has the form of 2030-01-02T03:04:05Z, in which a run says when it started.
bool is_utc_stamp(std::string_view text);

/// The text without its apostrophe, if it still has one. This and the functions below throw a
/// usage error where what was written cannot be known.
std::string read_text(std::string_view cell);

/// Spreadsheets rewrite dates in many ways, but a run's id starts with the same moment.
std::string read_started(std::string_view cell, std::string_view run_id);

struct CellNumber {
  double value = 0;
  char mark = 0;                    ///< The decimal point or comma, or 0 if there is none.
  bool could_be_thousands = false;  ///< As in 1,980.
  bool has_fixed_decimals = false;  ///< As in 12.50, which no writer of shortest digits gives.
  int digits = 0;                   ///< The significant ones: 3 for 0.0120.
};

CellNumber read_number(std::string_view cell);
int64_t read_integer(std::string_view cell);

}  // namespace warpgauge::report
