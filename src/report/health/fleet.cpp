#include "report/health/fleet.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/rank.hpp"
#include "core/statistics.hpp"
#include "report/health/host_list.hpp"

namespace warpgauge::health {
namespace {

/// Iglewicz and Hoaglin's limit of 3.5 deviations, each of which is 1.4826 MADs.
constexpr double kOutlyingMads = 3.5 * 1.4826;

/// Hosts that are alike differ by this much in what the host does.
constexpr double kLeastHostShortfall = 0.35;

struct Reading {
  size_t member;
  double value;
  double at_best;
};

struct Readings {
  Figure figure;
  std::vector<Reading> all;
};

Spread spread_of(const Readings& readings, double least_shortfall) {
  Spread spread{readings.figure};
  for (const Reading& reading : readings.all) spread.values.push_back(reading.value);
  std::ranges::sort(spread.values);
  const double median = spread.figure.value = estimate(spread.values).median;
  std::vector<double> distances = spread.values;
  for (double& distance : distances) distance = std::abs(distance - median);
  spread.mad = estimate(distances).median;
  if (readings.all.size() < kFewestForOutliers) return spread;

  if (spread.figure.depends_on_host)
    least_shortfall = std::max(least_shortfall, kLeastHostShortfall);
  const double worse = spread.figure.higher_is_better ? -1 : 1;
  for (const Reading& reading : readings.all) {
    const double gap = worse * (reading.value - median);
    // A GPU whose own samples reach halfway to the median is noisy rather than slow.
    if (gap > std::max(kOutlyingMads * spread.mad, least_shortfall * median) &&
        worse * (reading.at_best - median) > least_shortfall * median / 2) {
      spread.outliers.push_back({reading.member, reading.value});
    }
  }
  std::ranges::sort(spread.outliers, {}, [&](const Outlier& one) { return -worse * one.value; });
  return spread;
}

std::vector<ModelGroup> group_by_model(std::vector<Member>& members, double least_shortfall) {
  std::map<std::string, ModelGroup> groups;
  std::map<std::string, std::map<std::string, Readings>> readings;
  for (size_t i = 0; i < members.size(); ++i) {
    Member& member = members[i];
    ++groups[member.model].grades[member.grade];
    for (const Figure& figure : std::exchange(member.figures, {})) {
      Readings& same = readings[member.model][figure.measurement + "\n" + figure.metric];
      if (same.all.empty()) same.figure = figure;
      same.all.push_back({i, figure.value, figure.at_best});
    }
  }
  std::vector<ModelGroup> all;
  for (auto& [model, group] : groups) {
    group.model = model;
    for (const auto& [name, same] : readings[model])
      group.spreads.push_back(spread_of(same, least_shortfall));
    all.push_back(std::move(group));
  }
  return all;
}

/// Of each launch that was the last to write to some folder. Where a launcher gives no id, only a
/// folder's last run counts.
std::vector<MissingRanks> find_missing_ranks(const std::vector<Member>& members) {
  std::map<std::string, int64_t> current;
  std::map<std::string, std::set<int64_t>> reported;
  for (const Member& member : members) {
    for (const Launch& launch : member.launches) {
      const bool is_last = member.was_launched && &launch == &member.launches.back();
      if (is_last) current[launch.job] = std::clamp(launch.ranks, current[launch.job], kMostRanks);
      if (is_last || !launch.job.empty()) reported[launch.job].insert(launch.rank);
    }
  }
  std::vector<MissingRanks> all;
  for (const auto& [job, ranks] : current) {
    MissingRanks one{job, ranks};
    const std::set<int64_t>& seen = reported[job];
    for (int64_t rank = 0; rank < ranks; ++rank) {
      if (!seen.contains(rank)) one.missing.push_back(rank);
    }
    if (!one.missing.empty()) all.push_back(std::move(one));
  }
  return all;
}

std::vector<ShortHost> find_short_hosts(const std::vector<Member>& members) {
  std::map<std::string, size_t> gpus_of;
  std::map<std::string, std::set<std::string>> hosts_with;
  for (const Member& member : members) {
    ++gpus_of[member.host];
    if (!member.model.empty()) hosts_with[member.model].insert(member.host);
  }
  std::vector<ShortHost> found;
  for (const auto& [model, hosts] : hosts_with) {
    std::vector<size_t> counts;
    for (const std::string& host : hosts) counts.push_back(gpus_of[host]);
    std::ranges::sort(counts);
    const size_t usual = counts[counts.size() / 2];
    for (const std::string& host : hosts) {
      if (gpus_of[host] < usual) found.push_back({host, gpus_of[host], usual});
    }
  }
  return found;
}

}  // namespace

Grade Fleet::grade() const {
  if (!hosts_to_drain.empty() || !missing_ranks.empty() || !missing_hosts.empty())
    return Grade::fail;
  return std::max(std::ranges::max_element(members, {}, &Member::grade)->grade,
                  short_hosts.empty() ? Grade::pass : Grade::untested);
}

Fleet assess_fleet(std::vector<Member> members, const std::vector<std::string>& expected_hosts,
                   double least_shortfall) {
  Fleet fleet{std::move(members)};
  fleet.groups = group_by_model(fleet.members, least_shortfall);
  fleet.missing_ranks = find_missing_ranks(fleet.members);
  fleet.short_hosts = find_short_hosts(fleet.members);

  HostSet reported;
  std::set<std::string> to_drain;
  for (const Member& member : fleet.members) {
    reported.insert(member.host);
    if (member.grade == Grade::fail) to_drain.insert(member.host);
  }
  for (const ModelGroup& group : fleet.groups) {
    for (const Spread& spread : group.spreads) {
      for (const Outlier& outlier : spread.outliers)
        to_drain.insert(fleet.members[outlier.member].host);
    }
  }
  fleet.hosts_to_drain.assign(to_drain.begin(), to_drain.end());
  for (const std::string& host : expected_hosts) {
    if (!reported.contains(host)) fleet.missing_hosts.push_back(host);
  }
  return fleet;
}

}  // namespace warpgauge::health
