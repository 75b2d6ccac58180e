#pragma once

#include "core/result.hpp"
#include "report/document.hpp"

namespace warpgauge::report {

/// For a reader who starts at the top and may not have made the run: summary and problems first.
Document compose_page(const ResultSet& results);

/// For a terminal, where the last lines are the ones in view: briefer, with the summary last.
Document compose_screen(const ResultSet& results);

}  // namespace warpgauge::report
