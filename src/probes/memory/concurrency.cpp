// Many chases at once, and one chase launched again and again.

#include <algorithm>

#include "core/format.hpp"
#include "core/numbers.hpp"
#include "core/statistics.hpp"
#include "core/text.hpp"
#include "measure/spec/axes.hpp"
#include "probes/memory/chaser.hpp"

namespace warpgauge::memory {
namespace {

constexpr int64_t kMostSteps = 2048;
constexpr int kLaunches = 10;

Reading read_crowd(ProbeContext& context, const std::function<Chaser::Crowd()>& run) {
  std::vector<double> bandwidths;
  Reading reading = context.sample(metric::kCycles, [&] {
    const Chaser::Crowd crowd = run();
    bandwidths.push_back(crowd.bytes / crowd.time_us / 1e3);
    return crowd.cycles;
  });
  reading.metrics[metric::kBandwidth] = estimate(bandwidths).median;
  return reading;
}

/// Every lane has a pointer, so a warp's load is 256 bytes in a row.
Chain wide_chain(int64_t size_bytes) {
  constexpr int64_t kNodeBytes = kWarpSize * sizeof(uint64_t);
  Chain chain = scattered_chain(size_bytes / kNodeBytes, kNodeBytes);
  chain.lanes = kWarpSize;
  return chain;
}

void probe_warps(ProbeContext& context) {
  const ProbeKernel& kernel = chase_kernel("cg");
  const int64_t nodes =
      std::max(4 * context.device().l2_bytes / kLineBytes, kWarpSize * kMostSteps);
  const Curve curve = context.curve(
      {}, "warps", context.integers("warps", octaves(1, 32, 2)), kernel.prove(),
      [&](int64_t warps) {
        Chaser chaser(context, kernel, scattered_chain(nodes, kLineBytes));
        Reading reading = read_crowd(
            context, [&] { return chaser.crowd(1, static_cast<int>(warps), kMostSteps); });
        reading.metrics.erase(metric::kBandwidth);
        reading.metrics["cycles_between_loads"] = reading.median() / static_cast<double>(warps);
        return reading;
      });
  if (curve.size() < 2) return;
  context.finding(
      {}, "overlap",
      fmt::format(
          "One SM: a load from DRAM takes {} with {:.0f} under way, and {:.0f} cycles with {:.0f}",
          context.describe_cycles(curve.front().y), curve.front().x, curve.back().y,
          curve.back().x),
      {{metric::kCycles, curve.front().y}, {"loaded_cycles", curve.back().y}});
}

void probe_blocks(ProbeContext& context) {
  constexpr int kWarps = 4;
  const ProbeKernel& kernel = chase_kernel("cg");
  const int64_t sms = context.device().sms;
  std::vector<int64_t> counts = octaves(1, sms);
  for (const int64_t per_sm : octaves(2, 16, 2)) counts.push_back(per_sm * sms);
  const Chain chain = wide_chain(std::max(kGiB, 4 * context.device().l2_bytes));
  std::optional<Chaser> chaser;
  context.curve({}, "blocks", context.integers("blocks", counts), kernel.prove(),
                [&](int64_t blocks) {
                  if (!chaser) chaser.emplace(context, kernel, chain);
                  const int64_t steps =
                      std::min(kMostSteps, static_cast<int64_t>(chain.nodes) / (blocks * kWarps));
                  return read_crowd(context, [&] { return chaser->crowd(blocks, kWarps, steps); });
                });
}

/// The same warps chase every line of a set that fits in L2, in each of ten launches.
void probe_survival(ProbeContext& context) {
  constexpr int kWarps = 32;
  const ProbeKernel& kernel = chase_kernel("cg");
  const int64_t steps =
      std::max<int64_t>(context.device().l2_bytes / 8 / kLineBytes / kWarps / kChaseUnroll, 1) *
      kChaseUnroll;
  std::vector<Reading> launches;
  const auto measure = [&] {
    Chaser chaser(context, kernel, scattered_chain(steps * kWarps, kLineBytes));
    std::vector<Reading> taken(
        kLaunches,
        {metric::kCycles, {}, {{metric::kSize, static_cast<double>(steps * kWarps * kLineBytes)}}});
    for (int64_t sample = 0; sample < context.settings().samples; ++sample) {
      const std::vector<double> cycles = chaser.back_to_back(kLaunches, kWarps, steps);
      for (int i = 0; i < kLaunches; ++i) taken[i].samples.push_back(cycles[i]);
    }
    return taken;
  };
  const Curve curve =
      context.curve({}, "launch", context.integers("launch", counting(1, kLaunches)),
                    kernel.prove(), [&](int64_t launch) {
                      if (launches.empty()) launches = measure();
                      return launches.at(launch - 1);
                    });
  if (curve.size() < kLaunches) return;
  const double cold = curve.front().y;
  const double warm = std::ranges::max(std::span(curve).subspan(1), {}, &Point::y).y;
  if (cold < 1.2 * warm) return;
  context.finding({}, "survival",
                  fmt::format("L2 outlives a kernel: a load takes {} in the first launch, and at "
                              "most {} in the next nine",
                              context.describe_cycles(cold), context.describe_cycles(warm)),
                  {{"cold_cycles", cold}, {"warm_cycles", warm}});
}

const Registration kWarpsProbe = register_probe(
    "memory/warps", "1 to 32 warps of one SM, each chasing its own pointers through DRAM",
    {swept("warps", "that chase", {1, 32})}, probe_warps);

const Registration kBlocks = register_probe(
    "memory/blocks", "blocks of four warps chasing through DRAM: latency and bandwidth under load",
    {swept("blocks", "in the grid", {1, 65'536})}, probe_blocks);

const Registration kSurvival = register_probe(
    "memory/l2_survival", "the same chase in ten launches back to back, from a cold L2",
    {swept("launch", "counted from the cold one", {1, kLaunches})}, probe_survival);

}  // namespace
}  // namespace warpgauge::memory
