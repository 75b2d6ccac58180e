#pragma once

// A comparison in words, and in each format.

#include <string>
#include <vector>

#include "report/document/document.hpp"
#include "report/report.hpp"
#include "verdict/compare/compare.hpp"

namespace warpgauge::report {

/// Something about the card, its clocks or the software that is not the same on both sides.
struct Difference {
  std::string name;
  std::string a;  ///< Empty if that side does not have it.
  std::string b;
};

/// In the card, the software and the clocks that the matched rows ran at.
std::vector<Difference> find_differences(const Changes& changes);

/// What else may explain the outcome.
std::vector<std::string> notes_on(const RowChange& change);

/// Those of both sides' readers, and what the comparison left out.
std::vector<std::string> warnings_of(const Changes& changes);

/// The names of the cards that the runs were on, each once.
std::vector<std::string> cards_of(const ResultSet& results);

/// With every row.
Document compose_changes_page(const Changes& changes);

/// With a bounded number of lines.
Document compose_changes_screen(const Changes& changes);

/// These two hold every row, unrounded.
std::string write_changes_csv(const Changes& changes);
std::string write_changes_json(const Changes& changes);

/// One sentence or two: whether the gate passed, and what it could not judge.
std::string describe_gate(const Changes& changes);

std::string render_changes(const Changes& changes, ReportFormat format);

/// What changed most, on about one screen.
std::string render_changes_terminal(const Changes& changes, bool colour);

}  // namespace warpgauge::report
