#pragma once

#include <string>
#include <vector>

#include "measure/spec/benchmark.hpp"

namespace warpgauge {

/// The benchmarks that names, groups and globs stand for, each once, in the order asked. A bare
/// name that is in two groups means the one in op/. No pattern gives them all.
std::vector<const Benchmark*> select_benchmarks(const std::vector<std::string>& patterns);

/// Of the types that it takes, the default first.
std::vector<std::string> dtype_names(const Benchmark& benchmark);

/// An array with an object for each. `list --json` adds the libraries that were found.
std::string catalogue_json(const std::vector<const Benchmark*>& benchmarks);

}  // namespace warpgauge
