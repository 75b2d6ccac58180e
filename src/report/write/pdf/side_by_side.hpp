#pragma once

#include "report/document/document.hpp"
#include "report/write/pdf/page_layout.hpp"

namespace warpgauge::report {

/// A long, narrow table of a curve's points, cut into as many strips as fit across the page. Each
/// is read downwards, and starts with a bold column. Any other table is returned as it is.
Table side_by_side(const Table& table, const PageLayout& layout);

}  // namespace warpgauge::report
