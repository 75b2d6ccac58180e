// What the card says about itself, the peaks that follow, and which SMs share a GPC.

#include "probes/device/topology.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <set>

#include "core/datasheet.hpp"
#include "core/format.hpp"
#include "gpu/host/clusters.hpp"
#include "gpu/host/devices.hpp"
#include "gpu/host/numa.hpp"
#include "measure/spec/axes.hpp"
#include "probes/device/clocks.hpp"
#include "probes/probe_kernel.hpp"

namespace warpgauge::device {

SmGroups::SmGroups(int sms) : first_sm_(sms) { std::iota(first_sm_.begin(), first_sm_.end(), 0); }

void SmGroups::join(std::span<const int> placed, int cluster) {
  for (size_t block = 0; block < placed.size(); ++block) {
    if (placed[block] >= std::ssize(first_sm_))
      throw unsupported_error("the numbers of its SMs have gaps");
    const int own = first_sm_[placed[block]];
    const int leaders = first_sm_[placed[block / cluster * cluster]];
    std::ranges::replace(first_sm_, int{std::max(own, leaders)}, int{std::min(own, leaders)});
  }
}

int SmGroups::group_of(int sm) const {
  const std::set<int> firsts(first_sm_.begin(), first_sm_.end());
  return static_cast<int>(std::distance(firsts.begin(), firsts.find(first_sm_.at(sm))));
}

std::vector<int> SmGroups::sizes() const {
  std::vector<int> counts;
  for (int sm = 0; sm < std::ssize(first_sm_); ++sm) {
    if (first_sm_[sm] == sm) counts.push_back(static_cast<int>(std::ranges::count(first_sm_, sm)));
  }
  return counts;
}

namespace {

constexpr std::pair<const char*, cudaDeviceAttr> kLimits[] = {
    {"warp_size", cudaDevAttrWarpSize},
    {"threads_per_block", cudaDevAttrMaxThreadsPerBlock},
    {"threads_per_sm", cudaDevAttrMaxThreadsPerMultiProcessor},
    {"blocks_per_sm", cudaDevAttrMaxBlocksPerMultiprocessor},
    {"registers_per_block", cudaDevAttrMaxRegistersPerBlock},
    {"registers_per_sm", cudaDevAttrMaxRegistersPerMultiprocessor},
    {"shared_per_block_bytes", cudaDevAttrMaxSharedMemoryPerBlockOptin},
    {"shared_per_sm_bytes", cudaDevAttrMaxSharedMemoryPerMultiprocessor},
    {"shared_reserved_bytes", cudaDevAttrReservedSharedMemoryPerBlock},
    {"constant_bytes", cudaDevAttrTotalConstantMemory},
    {"l2_persisting_bytes", cudaDevAttrMaxPersistingL2CacheSize},
    {"copy_engines", cudaDevAttrAsyncEngineCount},
    {"ecc", cudaDevAttrEccEnabled},
};

void probe_limits(ProbeContext& context) {
  context.row({}, {}, [&] {
    const DeviceInfo& card = context.device();
    const Sensors& sensors = context.rig().sensors;
    Metrics facts{{"sms", card.sms},
                  {"compute_capability", compute_capability()},
                  {"memory_bytes", static_cast<double>(card.memory_bytes)},
                  {"l2_bytes", static_cast<double>(card.l2_bytes)},
                  {"max_clock_mhz", card.max_clock_mhz},
                  {"memory_clock_mhz", card.memory_clock_mhz},
                  {"memory_bus_bits", card.memory_bus_bits},
                  {"blocks_per_cluster", largest_cluster()}};
    std::erase_if(facts, [](const auto& fact) { return fact.second == 0; });
    for (const auto& [name, attribute] : kLimits) facts[name] = device_attribute(attribute);
    if (const auto limit_w = sensors.power_limit_w()) facts["power_limit_w"] = *limit_w;
    if (const auto node = numa_node_of(pci_address())) facts["numa_node"] = *node;
    if (const auto link = sensors.best_link())
      facts.insert({{"pcie_generation", link->generation}, {"pcie_lanes", link->lanes}});
    return Reading{.metrics = facts, .notes = {"at PCI address " + pci_address()}};
  });
}

std::optional<double> peak_of(const Peaks& peaks, const std::string& unit) {
  if (unit == "dram") return peaks.bandwidth_gbs;
  const auto found = peaks.gflops.find(unit);
  return found == peaks.gflops.end() ? std::nullopt : std::optional(found->second);
}

void probe_peaks(ProbeContext& context) {
  const Peaks published = datasheet_peaks(context.device());
  const Peaks derived = derived_peaks(context.device());
  for (const std::string& unit : context.choices("unit")) {
    const std::string ending = unit == "dram"           ? "_gbs"
                               : unit.ends_with("int8") ? "_gops"
                                                        : "_gflops";
    Metrics peaks;
    if (const auto peak = peak_of(derived, unit)) peaks["derived" + ending] = *peak;
    if (const auto peak = peak_of(published, unit); peak && !published.model.empty())
      peaks["datasheet" + ending] = *peak;
    const Proof unknown{Status::unsupported, "no peak is known for this card"};
    context.row({{"unit", unit}}, peaks.empty() ? unknown : Proof{},
                [&] { return Reading{.metrics = peaks}; });
  }
}

const ProbeKernel kPlacement("clocks", "find_placement", {.oldest_arch = 90});

SmGroups find_groups(ProbeContext& context) {
  constexpr int64_t kClusters = 1024;
  SmGroups groups(context.device().sms);
  const int shared_bytes = whole_sm_bytes();
  for (int cluster = 2; cluster <= std::min(kPortableCluster, largest_cluster()); ++cluster) {
    const std::span<int> placed = context.readout<int>(kClusters * cluster);
    kPlacement.function().launch(context.stream(), {kClusters * cluster, 1, cluster, shared_bytes},
                                 PlacementJob{placed.data()});
    context.rig().stream.synchronize();
    groups.join(placed, cluster);
  }
  return groups;
}

void probe_gpcs(ProbeContext& context) {
  if (const Proof proof = kPlacement.prove(); proof.status != Status::ok) {
    context.row({}, proof, {});
    return;
  }
  const SmGroups groups = find_groups(context);
  const int sms = context.device().sms;
  // Some cards keep pairs of SMs out of all larger clusters, which hides where those lie.
  const auto is_gpc = [](int size) { return size > 2; };
  std::vector<int> sizes = groups.sizes();
  if (std::ranges::none_of(sizes, is_gpc))
    throw unsupported_error("the card runs no cluster of over two blocks");
  context.curve({}, "sm", context.integers("sm", counting(0, sms - 1)), {}, [&](int64_t sm) {
    if (sm >= sms) throw unsupported_error(fmt::format("the card has {} SMs", sms));
    const int group = groups.group_of(static_cast<int>(sm));
    if (!is_gpc(sizes[group]))
      throw unsupported_error("it joins no cluster of over two blocks, which hides its GPC");
    return Reading{
        "gpc", {static_cast<double>(std::ranges::count_if(std::span(sizes).first(group), is_gpc))}};
  });
  std::erase_if(sizes, std::not_fn(is_gpc));
  const int unplaced = sms - std::reduce(sizes.begin(), sizes.end());
  context.finding(
      {}, "gpcs",
      fmt::format("GPCs: {}, with {} SMs{}", sizes.size(), fmt::join(sizes, ", "),
                  unplaced > 0
                      ? fmt::format("; {} more SMs join no cluster of over two blocks", unplaced)
                      : ""),
      {{"gpcs", static_cast<double>(sizes.size())}, {"unplaced_sms", unplaced}});
}

const Registration kLimitsProbe = register_probe(
    "device/limits", "the topology and the limits that the card reports", {}, probe_limits);

const Registration kPeaks = register_probe(
    "device/peaks", "theoretical peaks, from the card's clocks and widths and from its datasheet",
    {swept("unit", {"dram", "fp64", "fp32", "fp16", "tensor_fp64", "tensor_tf32", "tensor_fp16",
                    "tensor_bf16", "tensor_fp8", "tensor_int8"})},
    probe_peaks);

const Registration kGpcs =
    register_probe("device/gpc_map", "the GPC of each SM, from where the blocks of clusters land",
                   {swept("sm", "as %smid counts", {0, 4095})}, probe_gpcs);

}  // namespace
}  // namespace warpgauge::device
