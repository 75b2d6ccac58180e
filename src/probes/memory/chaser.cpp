#include "probes/memory/chaser.hpp"

#include <algorithm>
#include <numeric>

namespace warpgauge::memory {
namespace {

/// As many lines as the largest L1 has, so that the untimed lap settles it.
constexpr int kSteps = 2048;
constexpr int kWarmingThreads = 1024;

const ProbeKernel kLink("chase", "link_chain", {});
// Turing writes CTA where later cards write SM.
const ProbeKernel kCa("chase", "chase_ca", {.counts = {{"LDG.64.SM|LDG.64.CTA", kChaseUnroll}}});
const ProbeKernel kCg("chase", "chase_cg", {.counts = {{"LDG.64.GPU", kChaseUnroll}}});
const ProbeKernel kCs("chase", "chase_cs", {.counts = {{"LDG.64.EF", kChaseUnroll}}});

}  // namespace

const ProbeKernel& chase_kernel(const std::string& hint) {
  return hint == "ca" ? kCa : hint == "cs" ? kCs : kCg;
}

Chain scattered_chain(int64_t nodes, int64_t slot_bytes, int grain_bytes) {
  constexpr double kGoldenRatio = 0.6180339887;
  auto step = static_cast<int64_t>(static_cast<double>(nodes) * kGoldenRatio);
  while (std::gcd(step, nodes) != 1) ++step;
  return {0, static_cast<uint64_t>(nodes), static_cast<uint64_t>(slot_bytes),
          static_cast<uint64_t>(step), static_cast<uint32_t>(grain_bytes)};
}

Pin pin_to(int sm) {
  static uint32_t tickets = 0;
  return {sm, ++tickets};
}

Grid pinned_grid(const ProbeContext& context, int threads) {
  return {int64_t{4} * context.device().sms, dim3(threads)};
}

Chaser::Chaser(ProbeContext& context, const ProbeKernel& kernel, Chain chain)
    : context_(context), function_(kernel.function()), chain_(chain) {
  function_.prefer_l1();
  chain_.base = reinterpret_cast<uint64_t>(
      context.rig().arena.at_least(static_cast<int64_t>(chain.nodes * chain.slot_bytes)));
  kLink.function().launch(context.stream(), {int64_t{8} * context.device().sms, 256}, chain_);
  evict();
}

void Chaser::evict() {
  context_.rig().stream.synchronize();
  context_.rig().evictor.evict(context_.stream());
}

Chase Chaser::prepare(Chase chase, int64_t chasers) {
  chase.chain = chain_;
  chase.results = context_.readout<ChaseResult>(chasers).data();
  return chase;
}

double Chaser::checked_cycles(const Chase& chase, int64_t chasers) {
  double cycles = 0;
  for (int64_t warp = 0; warp < chasers; ++warp) {
    const ChaseResult& result = chase.results[warp];
    if (result.cycles == 0) throw unsupported_error("no block ran on the SM that it asked for");
    if (result.end != chase.chain.address((warp + 1) * chase.steps * chase.laps))
      throw WrongResult("the chase did not end on the node that its steps lead to");
    cycles += static_cast<double>(result.cycles);
  }
  return cycles / static_cast<double>(chasers * chase.steps);
}

double Chaser::alone(const Chase& asked) {
  const Chase chase = prepare(asked, 1);
  function_.launch(context_.stream(), pinned_grid(context_, kWarmingThreads), chase);
  context_.rig().stream.synchronize();
  return checked_cycles(chase, 1);
}

double Chaser::steady_cycles() {
  // A chain that L1 could hold is read whole, since L1 starts each launch empty.
  constexpr uint64_t kChased = 2 * uint64_t{kSteps};
  return alone({.pin = pin_to(0),
                .first_warmed = chain_.nodes > 4 * kChased ? kChased : 0,
                .steps = kSteps,
                .laps = 2});
}

double Chaser::first_touch_cycles() {
  evict();
  return alone({.pin = pin_to(0),
                .first_warmed = chain_.nodes,
                .steps = static_cast<int>(
                    std::min<uint64_t>(kSteps, chain_.nodes / kChaseUnroll * kChaseUnroll))});
}

Chaser::Crowd Chaser::crowd(int64_t blocks, int warps, int64_t steps) {
  const int64_t chasers = blocks * warps;
  Chase chase = prepare({.first_warmed = chain_.nodes,
                         .steps = static_cast<int>(steps / kChaseUnroll * kChaseUnroll),
                         .warps = warps},
                        chasers);
  if (chase.steps == 0) throw unsupported_error("the chain is too short for so many warps");
  const int threads = warps * kWarpSize;
  const double time_us = context_.rig().time_us(
      [&] {
        if (blocks == 1) chase.pin = pin_to(0);
        function_.launch(context_.stream(),
                         blocks == 1 ? pinned_grid(context_, threads) : Grid{blocks, dim3(threads)},
                         chase);
      },
      [&] { evict(); });
  return {checked_cycles(chase, chasers), time_us,
          static_cast<double>(chasers * chase.steps * chain_.lanes * sizeof(uint64_t))};
}

std::vector<double> Chaser::back_to_back(int launches, int warps, int64_t steps) {
  const Chase first =
      prepare({.first_warmed = chain_.nodes, .steps = static_cast<int>(steps), .warps = warps},
              int64_t{launches} * warps);
  std::vector<Chase> chases(launches, first);
  evict();
  for (int64_t i = 0; i < launches; ++i) {
    chases[i].pin = pin_to(0);
    chases[i].results += i * warps;
    function_.launch(context_.stream(), pinned_grid(context_, warps * kWarpSize), chases[i]);
  }
  context_.rig().stream.synchronize();
  std::vector<double> cycles(launches);
  std::ranges::transform(chases, cycles.begin(),
                         [&](const Chase& chase) { return checked_cycles(chase, warps); });
  return cycles;
}

}  // namespace warpgauge::memory
