#pragma once

// A health check that was no pass is kept in a ResultSet as a warning about its run. CSV has no
// warnings, so it holds these in columns.

#include <string>
#include <unordered_map>

#include "core/result.hpp"

namespace warpgauge::report {

/// Of a check that was stopped before it was judged.
constexpr const char* kNoVerdict = "none";

struct CheckWarning {
  std::string verdict;  ///< "warn", "untested", "fail" or kNoVerdict.
  std::string evidence;
};

/// By the id of the run.
std::unordered_map<std::string, CheckWarning> check_warnings(const ResultSet& results);

/// About the last run of `results`, which it marks if it failed. Throws a usage error for an
/// unknown verdict.
void add_check_warning(const CheckWarning& check, ResultSet& results);

}  // namespace warpgauge::report
