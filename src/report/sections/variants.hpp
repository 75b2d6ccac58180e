#pragma once

// A kernel's cases, parted so that those of each part differ in size alone.

#include <vector>

#include "core/params.hpp"
#include "results/grouping.hpp"

namespace warpgauge::report {

/// A part has one type, timing mode and set of settings. Another parameter parts the rows if it
/// varies at one shape, as a format does, and not if it follows the shape, as a layer's name does.
/// A whole number that is all that varies is a size too.
std::vector<Rows> split_into_variants(const Rows& rows);

/// Those that all of `rows`, which is not empty, have with one value.
Params shared_params(const Rows& rows);

/// Those of `row` that are not among `shared`.
Params own_params(const Result& row, const Params& shared);

}  // namespace warpgauge::report
