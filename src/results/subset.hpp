#pragma once

// Some of the benchmarks of a set of results.

#include <set>
#include <string>

#include "core/result.hpp"

namespace warpgauge::report {

using NameSet = std::set<std::string>;

NameSet benchmarks_in(const ResultSet& results);

struct LeftOut {
  size_t rows = 0;
  size_t failures = 0;  ///< Among them.
};

/// With `and_ceilings`, a run that keeps a kernel also keeps the rates that it is held against, and
/// a model's whole step keeps its parts. A run that is left without rows goes too, unless it is a
/// health check that was no pass.
LeftOut keep_only(const NameSet& benchmarks, bool and_ceilings, ResultSet& results);

}  // namespace warpgauge::report
