#pragma once

#include <set>
#include <string>
#include <vector>

#include "measure/spec/benchmark.hpp"

namespace warpgauge {

/// The benchmarks that names, groups and globs stand for, each once, in the order asked. A bare
/// name that is in two groups means the one in op/ or attention/. No pattern gives them all.
std::vector<const Benchmark*> select_benchmarks(const std::vector<std::string>& patterns);

/// The same among `names`, such as those that some results have. No pattern gives none.
std::set<std::string> select_names(const std::vector<std::string>& patterns,
                                   const std::set<std::string>& names);

/// Of the types that it takes, the default first.
std::vector<std::string> dtype_names(const Benchmark& benchmark);

/// An array with an object for each. `list --json` adds the libraries that were found.
std::string catalogue_json(const std::vector<const Benchmark*>& benchmarks);

}  // namespace warpgauge
