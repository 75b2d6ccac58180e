#include "kernels/op/engine/plan.hpp"

#include <algorithm>
#include <bit>

#include "core/numbers.hpp"
#include "gpu/host/grid.hpp"

namespace warpgauge::op {
namespace {

/// Under this width, the edges of a peeled row cost more than its vectors save.
constexpr int64_t kNarrowestPeeledTile = 128;
constexpr int64_t kWidestNarrowRow = 256;
/// Two SMs' worth is more than any block of a narrow plan takes.
constexpr int64_t kBriefElementsPerSm = 1024;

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

/// Whole warps, or a power of two that divides one.
int team_size(int64_t lanes) {
  return lanes > kWarpSize ? static_cast<int>(round_up(lanes, kWarpSize))
                           : next_power_of_two(lanes);
}

RowPlan brief_plan(Access access, int64_t chunks, int each = 1) {
  const int lanes = team_size(ceil_div(chunks, each));
  return {RowPlan::Kind::brief, access, each, lanes, std::max(1, 2 * kWarpSize / lanes)};
}

RowPlan narrow_plan(const RowWork& work) {
  // Neighbouring threads store neighbouring elements, or each sector would be written many times.
  int chunks = work.width <= int64_t{4} * kWarpSize ? 4 : 8;
  if (work.width <= (work.stores ? kWarpSize : 2)) chunks = 1;
  const int lanes = next_power_of_two(ceil_div(work.width, chunks));
  return {RowPlan::Kind::narrow, Access::scalar, chunks, lanes, 128 / lanes};
}

RowPlan looping_plan(const RowWork& work, Access access) {
  const int64_t load = load_per_sm(work);
  const int threads =
      !work.stores && (load > 131'072 || (load > 4096 && load <= 16'384)) ? kMostRowThreads : 256;
  return {RowPlan::Kind::looping,
          access,
          kLoopChunks,
          threads,
          1,
          looping_blocks_per_row(work.rows, work.width)};
}

/// A second chunk spares a reduction the cluster, suits an operator with three operands, and lets
/// the brief kernel take a case of a wave or two.
bool is_brief_in_two_chunks(const RowWork& work, Access access, int64_t vectors) {
  const int64_t load = load_per_sm(work);
  if (access != Access::aligned || vectors <= kMostRowThreads / 2) return false;
  if (vectors > kMostRowThreads)
    return !work.stores && vectors <= 2 * kMostRowThreads && load <= 512;
  if (!work.stores) return load > 512 && load <= 1024;
  return work.most_chunks < 8 ? load <= 1024 : load > 4096 && load <= 8192;
}

/// Completes a plan that has its chunks and its cluster.
RowPlan with_teams(RowPlan plan, int64_t vectors, bool streams) {
  const int64_t pieces = int64_t{plan.chunks} * plan.blocks_per_row;
  if (!streams && plan.access == Access::aligned && pieces == 1)
    return brief_plan(plan.access, vectors);
  plan.lanes = team_size(
      std::max<int64_t>(ceil_div(vectors, pieces), plan.access == Access::peeled ? kEdgeSlots : 1));
  plan.rows_per_block =
      plan.blocks_per_row > 1 ? 1 : std::max(1, (streams ? 256 : 64) / plan.lanes);
  return plan;
}

RowPlan resident_plan(const RowWork& work, Access access, int64_t vectors) {
  if (is_brief_in_two_chunks(work, access, vectors)) return brief_plan(access, vectors, 2);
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
    deepen_to(kWarpSize, access == Access::peeled || !work.stores ? 4 : 2);
    if (!work.stores) deepen_to(4, 2);
    deepen_to(256, 4);
    widen_cluster_to(256);
    deepen_to(256, work.most_chunks);
  } else {
    // The fewer chunks a thread has, the sooner it ends. A cluster costs the same at any size.
    if (load_per_sm(work) > (work.stores ? 1024 : 512)) deepen_to(kWarpSize, 2);
    if (lanes() > kMostRowThreads) widen_cluster_to(128);
    deepen_to(work.is_deep && plan.blocks_per_row > 1 ? 256 : kMostRowThreads, work.most_chunks);
  }

  return with_teams(plan, vectors, streams);
}

}  // namespace

TilePlan plan_tiles(const RowWork& work, bool repeats_a_row) {
  const Access access = access_for(work, kNarrowestPeeledTile);
  if (const int64_t load = load_per_sm(work); load <= 128) {
    return {access, access == Access::scalar ? 256 : load <= 80 ? 128 : 64, 1};
  }
  if (access == Access::scalar) return {access, 256, kScalarTileChunks};
  // Blocks that start early crowd onto some SMs, and large ones cannot do so as much.
  if (repeats_a_row && access == Access::aligned) return {access, kMostTileThreads, 1};
  if (work.is_deep && access == Access::aligned && load_per_sm(work) > 2048)
    return {access, 256, kDeepTileChunks};
  // Large blocks sweep DRAM in a tighter order.
  return {access, access == Access::aligned && load_per_sm(work) > 16'384 ? kMostTileThreads : 256,
          1};
}

RotationPlan plan_rotary(const RowWork& work) {
  using enum RotationPlan::Kind;
  const int64_t load = load_per_sm(work);
  const bool is_aligned = work.access == Access::aligned && work.width % work.per_vector == 0;
  if (load > 256) return {is_aligned ? vectors : across_heads, 256};
  return {is_aligned ? two_pairs : one_pair, is_aligned && load <= 96 ? 128 : 256};
}

TilePlan plan_flat(const RowWork& work, bool reads) {
  if (load_per_sm(work) <= 128) return {work.access, 256, 1, reads};
  // With nothing to wait for, blocks of one chunk would end faster than they can be started.
  return reads ? plan_tiles(work) : TilePlan{work.access, 256, kWriteOnlyChunks};
}

RowPlan plan_rows(const RowWork& work) {
  if (work.width == 0) return looping_plan(work, Access::scalar);
  const Access access = access_for(work, kWidestNarrowRow + 1);
  if (access != Access::aligned && work.width <= kMostRowThreads &&
      work.rows * work.width <= kBriefElementsPerSm * std::max(work.sms, 2)) {
    return brief_plan(Access::scalar, work.width);
  }
  if (access == Access::scalar) {
    return work.width <= kWidestNarrowRow ? narrow_plan(work) : looping_plan(work, access);
  }
  const int64_t vectors = work.width / work.per_vector - (access == Access::peeled ? 2 : 0);
  if (vectors > int64_t{kMostRowThreads} * work.most_chunks * work.most_cluster) {
    return looping_plan(work, access);
  }

  return resident_plan(work, access, vectors);
}

std::optional<int> staged_tile_rows(const RowWork& work, bool has_one_sum) {
  const int64_t rows_per_sm = work.rows / work.sms;
  const bool is_16_bit = work.per_vector == 8;
  const bool has_many_rows = rows_per_sm > 2048;
  const int widest = is_16_bit && has_many_rows ? kWidestStagedRow : kWidestStagedRow / 2;
  if (work.width == 1 || work.width > widest || work.width % work.per_vector == 0) return {};
  // With so little to do for each byte, the narrow kernel keeps up.
  if (rows_per_sm < 200 || (has_one_sum && !is_16_bit)) return {};
  // Blocks with under two vectors for each thread would be bound by their own dispatch.
  const int64_t fitting = std::clamp<int64_t>(int64_t{2} * work.per_vector / work.width, 1, 4);
  return kStagedThreads * static_cast<int>(has_many_rows ? fitting : 1);
}

int looping_blocks_per_row(int64_t rows, int64_t width) {
  const int64_t fewest_elements = width < (1 << 21) && rows < 4 ? 8192 : 16'384;
  constexpr int64_t kEnoughBlocks = 4096;
  constexpr int64_t kMostPerRow =
      int64_t{kMostRowThreads} * kPartsPerThread;  // One block merges them.
  const int64_t blocks =
      std::min(width / fewest_elements, ceil_div(kEnoughBlocks, std::max<int64_t>(rows, 1)));
  return static_cast<int>(std::clamp<int64_t>(blocks, 1, kMostPerRow));
}

}  // namespace warpgauge::op
