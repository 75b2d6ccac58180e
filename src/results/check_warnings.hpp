#pragma once

// A health check that was no pass is kept in a ResultSet as a warning about its run. CSV has no
// warnings, so it holds these in columns.

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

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

/// Whether it is one of those. Its evidence follows the first ": ".
bool is_check_warning(std::string_view warning);

/// Also marks `run` if it failed. Throws a usage error for an unknown verdict.
void add_check_warning(const CheckWarning& check, RunInfo& run, std::vector<std::string>& warnings);

}  // namespace warpgauge::report
