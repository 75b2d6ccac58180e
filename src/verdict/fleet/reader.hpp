#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "verdict/fleet/member.hpp"

namespace warpgauge::health {

struct FleetResults {
  std::vector<Member> members;
  std::vector<std::string> warnings;  ///< What was skipped.
};

/// A member for each GPU in the results that find_results() finds, or in a CSV or JSON report. A
/// file under a folder that cannot be read is an untested member. Throws a usage error if there is
/// none.
FleetResults read_fleet(const std::filesystem::path& source, RateJudge& rates);

}  // namespace warpgauge::health
