#include "kernels/gemm/hopper/plan.hpp"

#include <algorithm>
#include <cmath>

#include "core/numbers.hpp"

namespace warpgauge::gemm::hopper {
namespace {

/// A part of K has at least so many steps, or adding up would take longer than it saves.
constexpr int kFewestSteps = 4;
constexpr int kMostSlices = 32;
constexpr int64_t kMostPartialBytes = 16 * kMiB;

/// Only a long K under few tiles gets a workspace.
bool may_slice(const Task& task) {
  constexpr int kFewTiles = 66;
  return task.steps >= 32 &&
         task.batch * ceil_div(task.m, kTileRows) * ceil_div(task.n, 256) <= kFewTiles;
}

std::vector<int> widths_of(const Task& task) {
  if (task.math != Math::unpacked)
    return task.is_16_bit_nt ? std::vector{256, 224, 192, 160, 128, 96, 64}
                             : std::vector{256, 192, 128, 64};
  for (const int columns : {16, 32, 64}) {
    if (task.m <= columns) return {columns};
  }
  return {128, 64};
}

// The estimate is a fit to the times of all plans of 67 shapes on an H200. Its first choice was
// within 1% of the fastest on average, and one of its first six within 0.1%.

int groups_with_rows(const Task& task) {
  return task.math == Math::unpacked || task.m > kTileRows / 2 ? 2 : 1;
}

/// The longest of the tensor cores' time, L2's, and DRAM's latency over the stages in flight.
double step_cycles(const Task& task, const Plan& plan) {
  const double columns = plan.tile_columns;
  if (task.math == Math::unpacked)
    return 8 * std::max(columns, 30.0) + 70 + 225.0 / plan.blocks_per_sm;
  const double tensor = 2 * groups_with_rows(task) * (columns + 21);
  const double rows = static_cast<double>(std::min<int64_t>(task.m, kTileRows)) /
                          (plan.pairing == Pairing::shares_a ? 2 : 1) +
                      columns / (plan.pairing == Pairing::shares_b ? 2 : 1);
  const double stages = std::floor(1536 / (kTileRows + columns));
  return std::max(
      {task.math == Math::direct ? tensor : 1.09 * tensor + 150, 1.93 * rows, 2600 / stages});
}

double estimate_us(const Task& task, const Plan& plan) {
  const int64_t waves = ceil_div(int64_t{plan.places} * plan.slices * plan.cluster(), plan.blocks) *
                        plan.blocks_per_sm;
  const double saved_power = plan.pair() > 1 && waves > 1 && groups_with_rows(task) > 1 ? 0.98 : 1;
  const double working_us = static_cast<double>(waves * ceil_div(plan.steps, plan.parts())) *
                            step_cycles(task, plan) * saved_power / 1510;
  const auto [m, n, steps] = std::array{static_cast<double>(task.m), static_cast<double>(task.n),
                                        static_cast<double>(task.steps)};
  const double step_bytes = task.math == Math::unpacked ? 68 * n + 256 * m : 128 * (m + n);
  const double dram_us = static_cast<double>(task.batch) * (steps * step_bytes + 2 * m * n) / 3.9e6;
  const double splits_us =
      0.0049 * plan.tile_columns * groups_with_rows(task) + 0.38 * (plan.splits - 2);
  const double slices_us = 1.8 + 0.0035 * plan.tile_columns * (plan.slices - 1);
  return 2.4 + std::pow(std::pow(working_us, 6) + std::pow(dram_us, 6), 1.0 / 6) +
         (plan.splits > 1 ? splits_us : 0) + (plan.slices > 1 ? slices_us : 0) +
         (plan.pair() > 1 ? 0.04 : 0);
}

/// False if the plan does not suit the task or the card.
bool lay_out(const Task& task, const Card& card, Plan& plan) {
  if (plan.cluster() > kLargestCluster) return false;
  const int at_once = card.clusters.at(plan.cluster()) * plan.blocks_per_sm;
  const bool is_swapped = task.math == Math::unpacked;
  const int64_t tiles_down = ceil_div(is_swapped ? task.n : task.m, kTileRows);
  const int64_t tiles_across = ceil_div(is_swapped ? task.m : task.n, plan.tile_columns);
  // With an odd count of tiles, one block of a pair has nothing to do.
  const int64_t paired = plan.pairing == Pairing::shares_a ? tiles_across : tiles_down;
  if (at_once == 0 || (plan.pair() > 1 && paired % 2 == 1 && paired < 32)) return false;
  plan.steps = static_cast<int>(task.steps);
  plan.down = static_cast<int>(ceil_div(tiles_down, plan.pairing == Pairing::shares_b ? 2 : 1));
  plan.across = static_cast<int>(ceil_div(tiles_across, plan.pairing == Pairing::shares_a ? 2 : 1));
  plan.places = static_cast<int>(task.batch * plan.down * plan.across);
  if (plan.slices > 1) {
    const int64_t tiles = int64_t{plan.places} * plan.pair();
    const int64_t fitting =
        std::min(kMostPartialBytes / (int64_t{4} * kTileRows * plan.tile_columns),
                 int64_t{kMostSlicedWarps} / 8) /
            tiles +
        1;
    plan.slices = static_cast<int>(std::min<int64_t>(
        {at_once / plan.places, fitting, kMostSlices, plan.steps / (kFewestSteps * plan.splits)}));
    if (!may_slice(task) || plan.slices < 2) return false;
  }
  // Parts are added up where the stages were, so a block then has one tile.
  if (plan.parts() > 1 && (plan.places > at_once || plan.steps < kFewestSteps * plan.parts()))
    return false;
  plan.blocks = std::min(plan.places * plan.slices, at_once) * plan.cluster();
  const double side = std::sqrt(card.sms * kTileRows * plan.tile_columns);
  plan.band =
      std::clamp(static_cast<int>(side / kTileRows / (plan.pairing == Pairing::shares_b ? 2 : 1)),
                 1, plan.down);
  plan.time_us = estimate_us(task, plan);
  return true;
}

void add_plans(const Task& task, const Card& card, Plan form, std::vector<Plan>& plans) {
  for (const Pairing pairing : {Pairing::none, Pairing::shares_a, Pairing::shares_b}) {
    if (task.math == Math::unpacked && pairing != Pairing::none) break;
    for (const int splits : {1, 2, 3, 4, 6, 8}) {
      for (const int slices : {1, 2}) {
        Plan plan = form;
        plan.pairing = pairing;
        plan.splits = splits;
        plan.slices = slices;
        if (lay_out(task, card, plan)) plans.push_back(plan);
      }
    }
  }
}

}  // namespace

int64_t Task::workspace_bytes() const {
  return may_slice(*this) ? kMostSlicedWarps * sizeof(uint64_t) + kMostPartialBytes : 0;
}

std::vector<Plan> plans_for(const Task& task, const Card& card) {
  std::vector<Plan> plans;
  for (const int columns : widths_of(task)) {
    for (int each_sm = 1; each_sm <= most_blocks_per_sm(task.math, columns); ++each_sm)
      add_plans(task, card, {.tile_columns = columns, .blocks_per_sm = each_sm}, plans);
  }
  std::ranges::sort(plans, {}, &Plan::time_us);
  return plans;
}

}  // namespace warpgauge::gemm::hopper
