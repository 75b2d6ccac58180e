#include "gpu/host/numa.hpp"

#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "core/numbers.hpp"
#include "core/text.hpp"

namespace warpgauge {
namespace {

constexpr int kBitsPerWord = 64;
constexpr int kMostNodes = 16 * kBitsPerWord;

std::string first_line(const std::string& path) {
  std::string line;
  std::ifstream file(path);
  std::getline(file, line);
  return line;
}

}  // namespace

std::optional<int> numa_node_of(const std::string& pci_address) {
  const std::string text =
      first_line("/sys/bus/pci/devices/" + to_lower(pci_address) + "/numa_node");
  if (text.empty() || text.starts_with('-')) return std::nullopt;
  return static_cast<int>(parse_integer(text));
}

cpu_set_t parse_cpu_list(std::string_view text) {
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  for (const std::string& range : split(text, ",")) {
    if (range.empty()) continue;
    const std::vector<std::string> ends = split(range, "-");
    const int64_t last = std::min<int64_t>(parse_integer(ends.back()), CPU_SETSIZE - 1);
    for (int64_t cpu = parse_integer(ends.front()); cpu <= last; ++cpu) CPU_SET(cpu, &cpus);
  }
  return cpus;
}

// libnuma would be one more library for a node to have, so these are the bare system calls.
NumaBinding::NumaBinding(std::optional<int> node) {
  if (!node || *node >= kMostNodes) {
    obstacle_ = "the machine names no NUMA node for the GPU";
    return;
  }
  cpu_set_t near = parse_cpu_list(
      first_line("/sys/devices/system/node/node" + std::to_string(*node) + "/cpulist"));
  cpu_set_t allowed;
  CPU_ZERO(&allowed);
  sched_getaffinity(0, sizeof allowed, &allowed);
  CPU_AND(&near, &near, &allowed);
  if (CPU_COUNT(&near) > 0 && sched_setaffinity(0, sizeof near, &near) == 0) {
    earlier_cpus_ = allowed;
  } else {
    obstacle_ = "this process may not run on the GPU's NUMA node";
  }
  Nodes nodes{};
  nodes.at(*node / kBitsPerWord) = 1UL << *node % kBitsPerWord;
  int policy = 0;
  if (syscall(SYS_get_mempolicy, &policy, earlier_nodes_.data(), kMostNodes, nullptr, 0) == 0 &&
      syscall(SYS_set_mempolicy, MPOL_BIND, nodes.data(), kMostNodes) == 0) {
    earlier_policy_ = policy;
  } else if (obstacle_.empty()) {
    obstacle_ = "the thread is on the GPU's NUMA node, but its memory may not be bound there";
  }
}

NumaBinding::~NumaBinding() {
  if (earlier_cpus_) sched_setaffinity(0, sizeof(cpu_set_t), &*earlier_cpus_);
  if (earlier_policy_)
    syscall(SYS_set_mempolicy, *earlier_policy_, earlier_nodes_.data(), kMostNodes);
}

}  // namespace warpgauge
