#pragma once

#include <sched.h>

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace warpgauge {

/// The NUMA node of a PCI device such as "0000:3B:00.0", if the machine says.
std::optional<int> numa_node_of(const std::string& pci_address);

/// From the kernel's form: "0-3,8".
cpu_set_t parse_cpu_list(std::string_view text);

/// While it lives, this thread and those that it starts run and allocate on one node.
class NumaBinding {
 public:
  explicit NumaBinding(std::optional<int> node);
  NumaBinding(const NumaBinding&) = delete;
  NumaBinding& operator=(const NumaBinding&) = delete;
  ~NumaBinding();

  /// Why it is not bound, or not fully. Empty if it is.
  [[nodiscard]] const std::string& obstacle() const { return obstacle_; }

 private:
  using Nodes = std::array<unsigned long, 16>;

  std::optional<cpu_set_t> earlier_cpus_;
  std::optional<int> earlier_policy_;
  Nodes earlier_nodes_{};
  std::string obstacle_;
};

}  // namespace warpgauge
