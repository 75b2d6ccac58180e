#pragma once

#include <string>
#include <vector>

#include "report/compare.hpp"
#include "report/document.hpp"

namespace warpgauge::report {

/// In the card, the software and the clocks that the matched `rows` ran at.
std::vector<Difference> find_differences(const ResultSet& a, const ResultSet& b,
                                         const std::vector<RowChange>& rows);

/// Of changes whose rows are all judged.
Gate gate_of(const Changes& changes);

/// The names of the cards that the runs were on, each once.
std::vector<std::string> cards_of(const ResultSet& results);

/// With every row.
Document compose_changes_page(const Changes& changes);

/// With a bounded number of lines.
Document compose_changes_screen(const Changes& changes);

/// These two hold every row, unrounded.
std::string write_changes_csv(const Changes& changes);
std::string write_changes_json(const Changes& changes);

}  // namespace warpgauge::report
