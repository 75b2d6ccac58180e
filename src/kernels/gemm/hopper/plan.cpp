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
  return task.steps >= 32 && task.batch * ceil_div(task.m, kTileRows) * ceil_div(task.n, 256) <= kFewTiles;
}

std::vector<int> widths_of(const Task& task, bool is_swapped) {
  const bool is_unpacked = task.math == Math::unpacked;
  if (!is_swapped && is_unpacked) return {};
  if (!is_swapped) return task.is_16_bit_nt ? std::vector{256, 224, 192, 128, 96, 64} : std::vector{256, 192, 128, 64};
  if (!task.is_16_bit_nt && !is_unpacked && task.math != Math::scaled) return {};
  for (const int columns : {16, 32, 64}) {
    if (task.m <= columns) return {columns};
  }
  return is_unpacked ? std::vector{128, 64} : std::vector<int>{};
}

double estimate_us(const Task& task, const Plan& plan, const Card& card) {
  const double tokens = static_cast<double>(std::min<int64_t>(task.m, plan.is_swapped ? plan.tile_columns : kTileRows));
  const double a_rows = plan.is_swapped ? kTileRows : tokens;
  const double b_rows = plan.is_swapped ? tokens : plan.tile_columns;
  const bool is_unpacked = task.math == Math::unpacked;
  const double loaded = is_unpacked ? 68 * a_rows + 256 * b_rows / plan.pair()
                                    : 128 * (a_rows / (plan.pairing == Pairing::shares_a ? 2 : 1) + b_rows / (plan.pairing == Pairing::shares_b ? 2 : 1));
  const double columns = plan.tile_columns;
  const double tensor = is_unpacked ? std::max(8 * columns + 50, 330.0) : std::max(4 * columns, 2.4 * columns + 200);
  const double step_cycles = std::max(tensor, loaded / 50);
  const auto waves = static_cast<double>(ceil_div(int64_t{plan.places} * plan.slices * plan.cluster(), std::min(plan.blocks, card.sms)));
  const double working_us = waves * (static_cast<double>(ceil_div(plan.steps, plan.parts())) * step_cycles + 300) / 1700;
  const double dram_us = static_cast<double>(task.batch * task.steps) * ((is_unpacked ? 68.0 : 128.0) * static_cast<double>(task.n) + 128.0 * static_cast<double>(task.m)) / 4.4e6;
  const double adding_us = (plan.parts() > 1 ? 0.5 + columns / 150 : 0) + (plan.slices > 1 ? 1.5 : 0);
  return 2 + std::max(working_us, dram_us) + 0.1 * std::min(working_us, dram_us) + adding_us;
}

/// False if the plan does not suit the task or the card.
bool lay_out(const Task& task, const Card& card, Plan& plan) {
  if (plan.cluster() > kLargestCluster) return false;
  const int at_once = card.clusters.at(plan.cluster()) * plan.blocks_per_sm;
  const int64_t tiles_down = ceil_div(plan.is_swapped ? task.n : task.m, kTileRows);
  const int64_t tiles_across = ceil_div(plan.is_swapped ? task.m : task.n, plan.tile_columns);
  // With an odd count of tiles, one block of a pair has nothing to do.
  const int64_t paired = plan.pairing == Pairing::shares_a ? tiles_across : tiles_down;
  if (at_once == 0 || (plan.pair() > 1 && paired % 2 == 1 && paired < 32)) return false;
  plan.steps = static_cast<int>(task.steps);
  plan.down = static_cast<int>(ceil_div(tiles_down, plan.pairing == Pairing::shares_b ? 2 : 1));
  plan.across = static_cast<int>(ceil_div(tiles_across, plan.pairing == Pairing::shares_a ? 2 : 1));
  plan.places = static_cast<int>(task.batch * plan.down * plan.across);
  if (plan.slices > 1) {
    const int64_t tiles = int64_t{plan.places} * plan.pair();
    const int64_t fitting = std::min(kMostPartialBytes / (int64_t{4} * kTileRows * plan.tile_columns), int64_t{kMostSlicedWarps} / 8) / tiles + 1;
    plan.slices = static_cast<int>(std::min<int64_t>({at_once / plan.places, fitting, kMostSlices, plan.steps / (kFewestSteps * plan.splits)}));
    if (!may_slice(task) || plan.slices < 2) return false;
  }
  // Parts are added up where the stages were, so a block then has one tile.
  if (plan.parts() > 1 && (plan.places > at_once || plan.steps < kFewestSteps * plan.parts())) return false;
  plan.blocks = std::min(plan.places * plan.slices, at_once) * plan.cluster();
  const double side = std::sqrt(card.sms * kTileRows * plan.tile_columns);
  plan.band = std::clamp(static_cast<int>(side / kTileRows / (plan.pairing == Pairing::shares_b ? 2 : 1)), 1, plan.down);
  plan.time_us = estimate_us(task, plan, card);
  return true;
}

void add_plans(const Task& task, const Card& card, Plan form, std::vector<Plan>& plans) {
  for (const Pairing pairing : {Pairing::none, Pairing::shares_a, Pairing::shares_b}) {
    if (form.is_swapped && pairing != Pairing::none) break;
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
  for (const bool is_swapped : {false, true}) {
    for (const int columns : widths_of(task, is_swapped)) {
      for (int each_sm = 1; each_sm <= most_blocks_per_sm(task.math, is_swapped, columns); ++each_sm)
        add_plans(task, card, {.is_swapped = is_swapped, .tile_columns = columns, .blocks_per_sm = each_sm}, plans);
    }
  }
  std::ranges::sort(plans, {}, &Plan::time_us);
  return plans;
}

}  // namespace warpgauge::gemm::hopper
