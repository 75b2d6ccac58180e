#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/result.hpp"
#include "report/document/document.hpp"

namespace warpgauge::report {

struct Note {
  std::string text;
  bool is_warning = false;  ///< It casts doubt on the row's figures.
  std::string reason;       ///< Too long to repeat, so only the summary gives it.
};

/// "power_cap, thermal".
std::string describe_throttling(const Result& row);

/// A row's own notes, and one if it is unverified.
std::vector<Note> notes_without_throttling(const Result& row);

/// The same, and one for throttling.
std::vector<Note> notes_of(const Result& row);

/// Those of `notes` that are warnings: "unverified; throttled".
std::string describe_warnings(const std::vector<Note>& notes);

/// Gives notes the marks a, b, c. A note keeps its mark from one table to the next.
class Legend {
 public:
  /// "a,c".
  Cell mark(const std::vector<Note>& notes);

  /// The footnotes for the marks given since the last call.
  std::vector<Footnote> take_footnotes();

 private:
  std::unordered_map<std::string, size_t> numbers_;
  std::map<size_t, Note> pending_;
};

}  // namespace warpgauge::report
