#pragma once

#include <vector>

#include "report/document/document.hpp"
#include "results/grouping.hpp"
#include "results/references.hpp"

namespace warpgauge::report {

struct PlacedRun {
  const RunRows* rows = nullptr;
  size_t section = 0;  ///< Its first.
};

/// "4 rows throttled (power_cap)", and whether that is normal. Empty if none was.
Paragraph describe_throttled(const Rows& rows);

/// Its warnings, but for a power cap that is normal.
std::string describe_doubts(const Result& row);

/// "Nothing is off: 12 ok". It does not say so under the warnings of a document.
Paragraph whether_anything_is_off(const std::vector<const RunRows*>& runs,
                                  bool has_warnings = false);

/// The top of a page: what each card can do, whether anything is off, the kernels that are furthest
/// from their ceilings and, if there are several, the runs. Its links point into `sections`.
std::vector<Block> first_look(const std::vector<PlacedRun>& runs, const Beside& beside,
                              const std::vector<Section>& sections, bool has_warnings);

}  // namespace warpgauge::report
