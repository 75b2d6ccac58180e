#pragma once

// Many GPUs' results, held against one another.

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/checkup.hpp"

namespace warpgauge::health {

/// The primary metric of one measurement.
struct Figure {
  std::string measurement;  ///< "memory/dram mix=read".
  std::string metric;
  bool higher_is_better = true;
  bool depends_on_host = false;
  double value = 0;
  double at_best = 0;  ///< The better end of its interval.
};

struct Launch {
  std::string job;
  int64_t rank = 0;
  int64_t ranks = 0;
};

/// One GPU, as its last run left it.
struct Member {
  std::string host;
  std::string model;
  std::string uuid;
  std::string started;  ///< That of its last run.
  Grade grade = Grade::untested;
  std::string why;  ///< For any grade but pass.
  std::vector<Figure> figures;
  std::vector<Launch> launches;  ///< Of all the runs in it, the last one last.
  bool was_launched = false;     ///< Whether that is of the last run.
};

/// Every results file at most three folders down. Those of one UUID are one member, and one that
/// cannot be read is an untested member. Throws a usage error if there is none.
std::vector<Member> read_members(const std::filesystem::path& folder);

struct Outlier {
  size_t member = 0;
  double value = 0;
};

/// One measurement over the GPUs of one model.
struct Spread {
  Figure figure;  ///< With the median as its value.
  double mad = 0;
  std::vector<double> values;     ///< In rising order.
  std::vector<Outlier> outliers;  ///< The worst first.
};

struct ModelGroup {
  std::string model;
  std::map<Grade, size_t> grades;
  std::vector<Spread> spreads;
};

struct MissingRanks {
  std::string job;
  int64_t ranks = 0;
  std::vector<int64_t> missing;
};

/// One that reported fewer GPUs than most hosts with its model do.
struct ShortHost {
  std::string host;
  size_t gpus = 0;
  size_t usual = 0;
};

struct Fleet {
  std::vector<Member> members;  ///< Their figures have moved to the spreads.
  std::vector<ModelGroup> groups;
  std::vector<MissingRanks> missing_ranks;
  std::vector<std::string> missing_hosts;
  std::vector<ShortHost> short_hosts;
  std::vector<std::string> hosts_to_drain;

  /// Fail if a GPU failed or is an outlier, or a rank or host never reported. Else the worst, where
  /// the GPUs that a host lacks are untested.
  [[nodiscard]] Grade grade() const;
};

/// A GPU is an outlier only if it is this much worse than the median, however tight the rest are.
constexpr double kLeastShortfall = 0.06;

/// Fewer have no median that one bad card cannot move.
constexpr size_t kFewestForOutliers = 3;

Fleet assess_fleet(std::vector<Member> members, const std::vector<std::string>& expected_hosts,
                   double least_shortfall = kLeastShortfall);

}  // namespace warpgauge::health
