#include "kernels/op/engine/plan.hpp"

#include <algorithm>
#include <bit>

#include "core/numbers.hpp"

namespace warpgauge::op {
namespace {

constexpr int kWarp = 32;

/// Under this width, the edges of a peeled row cost more than its vectors save.
constexpr int64_t kNarrowestPeeledTile = 128;
constexpr int64_t kWidestNarrowRow = 256;

int next_power_of_two(int64_t value) { return static_cast<int>(std::bit_ceil<uint64_t>(value)); }

Access access_for(const RowWork& work, int64_t narrowest_peeled) {
  if (work.access == Access::aligned && work.width % work.per_vector == 0) return Access::aligned;
  const bool peels = work.access != Access::scalar && work.width >= narrowest_peeled;
  return peels ? Access::peeled : Access::scalar;
}

/// The vectors of the case for each SM. Up to about a thousand, all are in flight at once, and
/// latency decides the time.
int64_t load_per_sm(const RowWork& work) {
  return work.rows * ceil_div(work.width, work.per_vector) / work.sms;
}

RowPlan narrow_plan(const RowWork& work) {
  const int chunks = work.width <= 2 ? 1 : work.width <= 4 * kWarp ? 4 : 8;
  const int lanes = next_power_of_two(ceil_div(work.width, chunks));
  return {RowPlan::Kind::narrow, Access::scalar, chunks, lanes, kNarrowThreads / lanes};
}

RowPlan looping_plan(const RowWork& work, Access access) {
  return {RowPlan::Kind::looping, access, kLoopChunks,
          kMostRowThreads,        1,      looping_blocks_per_row(work.rows, work.width)};
}

}  // namespace

TilePlan plan_tiles(const RowWork& work) {
  const Access access = access_for(work, kNarrowestPeeledTile);
  if (load_per_sm(work) <= 128) return {access, access == Access::scalar ? 256 : 64, 1};
  if (access == Access::scalar) return {access, 128, 4};
  if (work.is_indexed && load_per_sm(work) > 2048) return {access, 256, 2};
  // Large blocks sweep DRAM in a tighter order, which is worth almost 1%.
  return {access, access == Access::aligned && load_per_sm(work) > 16'384 ? 1024 : 256, 1};
}

RowPlan plan_rows(const RowWork& work) {
  if (work.width == 0) return looping_plan(work, Access::scalar);
  const Access access = access_for(work, kWidestNarrowRow + 1);
  if (access == Access::scalar) {
    return work.width <= kWidestNarrowRow ? narrow_plan(work) : looping_plan(work, access);
  }
  const int64_t vectors = work.width / work.per_vector - (access == Access::peeled ? 2 : 0);
  if (vectors > int64_t{kMostRowThreads} * work.most_chunks * work.most_cluster) {
    return looping_plan(work, access);
  }

  RowPlan plan{.access = access};
  const auto lanes = [&] { return ceil_div(vectors, int64_t{plan.chunks} * plan.blocks_per_row); };
  const auto widen_cluster_to = [&](int64_t most_lanes) {
    while (lanes() > most_lanes && plan.blocks_per_row < work.most_cluster)
      plan.blocks_per_row *= 2;
  };
  const auto deepen_to = [&](int64_t most_lanes, int most_chunks) {
    while (lanes() > most_lanes && plan.chunks < most_chunks) plan.chunks *= 2;
  };
  const bool streams = load_per_sm(work) > 4096;
  if (streams) {
    deepen_to(kWarp, access == Access::peeled || !work.stores ? 4 : 2);
    deepen_to(256, 4);
    widen_cluster_to(256);
    deepen_to(256, work.most_chunks);
  } else {
    // The fewer chunks a thread has, the sooner it ends. A cluster costs the same at any size.
    if (load_per_sm(work) > 1024) deepen_to(kWarp, 2);
    if (lanes() > kMostRowThreads) widen_cluster_to(128);
    deepen_to(kMostRowThreads, work.most_chunks);
  }

  const bool whole_warps = lanes() > kWarp || access == Access::peeled;
  plan.lanes =
      whole_warps ? static_cast<int>(round_up(lanes(), kWarp)) : next_power_of_two(lanes());
  plan.rows_per_block =
      plan.blocks_per_row > 1 ? 1 : std::max(1, (streams ? 256 : 64) / plan.lanes);
  if (!streams && access == Access::aligned && plan.chunks == 1 && plan.blocks_per_row == 1) {
    plan.kind = RowPlan::Kind::brief;
  }
  return plan;
}

int looping_blocks_per_row(int64_t rows, int64_t width) {
  constexpr int64_t kFewestElements = 32'768;
  constexpr int64_t kEnoughBlocks = 4096;
  constexpr int64_t kMostPerRow = 2048;
  const int64_t blocks =
      std::min(width / kFewestElements, ceil_div(kEnoughBlocks, std::max<int64_t>(rows, 1)));
  return static_cast<int>(std::clamp<int64_t>(blocks, 1, kMostPerRow));
}

}  // namespace warpgauge::op
