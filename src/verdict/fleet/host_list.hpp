#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace warpgauge::health {

/// Names parted by lines, spaces, commas or semicolons, with # comments. It expands Slurm's
/// "gpu[01-04,7]", and passes over the "slots=8" and ":8" of a hostfile. In a table, such as
/// sinfo's, only the column of hosts counts. Each host comes once.
std::vector<std::string> read_host_list(const std::filesystem::path& path);

/// Case is ignored, and so is the domain where one side has none.
class HostSet {
 public:
  void insert(std::string_view name);
  [[nodiscard]] bool contains(std::string_view name) const;

 private:
  std::set<std::string> names_;
  std::set<std::string> first_labels_;
};

}  // namespace warpgauge::health
