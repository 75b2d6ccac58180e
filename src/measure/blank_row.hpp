#pragma once

#include <string>

#include "core/result.hpp"
#include "measure/spec/benchmark.hpp"

namespace warpgauge {

ImplRole role_of(const Benchmark& benchmark, const std::string& impl);

/// What every row starts as. It says what is measured, and has no figure yet.
Result blank_row(const Benchmark& benchmark, const std::string& impl, const Params& params,
                 const Params& settings);

}  // namespace warpgauge
