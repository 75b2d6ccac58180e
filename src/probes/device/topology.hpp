#pragma once

#include <span>
#include <vector>

namespace warpgauge::device {

/// The SMs that clusters tie together, since a cluster never leaves its GPC.
class SmGroups {
 public:
  explicit SmGroups(int sms);

  /// `placed` has the SM of each block of a grid of such clusters.
  void join(std::span<const int> placed, int cluster);

  /// Groups are numbered in the order of their first SMs.
  [[nodiscard]] int group_of(int sm) const;
  [[nodiscard]] std::vector<int> sizes() const;

 private:
  std::vector<int> first_sm_;  ///< Of each SM's group.
};

}  // namespace warpgauge::device
