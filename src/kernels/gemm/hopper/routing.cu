#include <cmath>

#include "core/numbers.hpp"
#include "gpu/device/bad_index.cuh"
#include "gpu/device/box_writer.cuh"
#include "gpu/device/launch.cuh"
#include "kernels/gemm/hopper/plan.hpp"
#include "kernels/gemm/hopper/routing.hpp"

namespace warpgauge::gemm::hopper {
namespace {

using Bf16 = __nv_bfloat16;
constexpr int kThreads = 128;
constexpr int kAtOnce = 8;  ///< Loads in flight, for each thread.

/// The sum of `value` over the block's earlier threads.
__device__ int64_t sum_before(int64_t value) {
  __shared__ int64_t of_warps[kWarpSize];
  const unsigned lane = threadIdx.x % kWarpSize;
  const auto through_lane = [&](int64_t sum) {
    unrolled<5>([&](int i) {
      const int64_t lower = __shfl_up_sync(~0U, sum, 1 << i);
      if (lane >= 1U << i) sum += lower;
    });
    return sum;
  };
  const int64_t in_warp = through_lane(value);
  if (lane == kWarpSize - 1) of_warps[threadIdx.x / kWarpSize] = in_warp;
  __syncthreads();
  const int64_t warps = through_lane(lane < threadIdx.x / kWarpSize ? of_warps[lane] : 0);
  return __shfl_sync(~0U, warps, kWarpSize - 1) + in_warp - value;
}

/// A counting sort in one block, with a thread for each expert. The order within an expert is as it
/// falls, which changes no result.
template <int kRows>
__global__ void __launch_bounds__(kMostExperts)
    sort_kernel(const int32_t* ids, int choices, unsigned experts, int32_t* rows, RowTile* tiles,
                int most_tiles, int32_t* bad_index) {
  __shared__ int next_row[kMostExperts];
  __shared__ int tile_count;
  const auto expert = static_cast<int>(threadIdx.x);
  const auto for_each_choice = [&](const auto& action) {
    for (int first = expert; first < choices; first += kAtOnce * kMostExperts) {
      unsigned own[kAtOnce];
      unrolled<kAtOnce>([&](int i) { own[i] = ids[min(first + i * kMostExperts, choices - 1)]; });
      unrolled<kAtOnce>([&](int i) {
        if (first + i * kMostExperts < choices) action(first + i * kMostExperts, own[i]);
      });
    }
  };
  next_row[expert] = 0;
  __syncthreads();
  wait_for_earlier_kernels();
  for_each_choice([&](int /*choice*/, unsigned id) {
    id < experts ? void(atomicAdd(&next_row[id], 1)) : report_bad_index(bad_index);
  });
  __syncthreads();

  const int count = next_row[expert];
  const int64_t before = sum_before(round_up(count, kWarpRows) << 32U | ceil_div(count, kRows));
  const auto row = static_cast<int>(before >> 32U);
  auto tile = static_cast<int>(before);
  next_row[expert] = row;
  for (int done = 0; done < count; done += kRows)
    tiles[tile++] = {expert, row + done, min(count - done, kRows)};
  if (expert == kMostExperts - 1) tile_count = tile;
  __syncthreads();
  for (int i = tile_count + expert; i < most_tiles; i += kMostExperts) tiles[i] = {};
  for_each_choice([&](int choice, unsigned id) {
    rows[choice] = id < experts ? atomicAdd(&next_row[id], 1) : -1;
  });
}

/// A thread has 16 bytes of a token.
struct Tokens {
  const int32_t* rows;
  int64_t count;
  int vectors;
  int top_k;
};

__global__ void scatter_kernel(const Tokens tokens, const uint4* x, uint4* sorted) {
  const int64_t token = thread_in_grid() / tokens.vectors;
  const int64_t column = thread_in_grid() % tokens.vectors;
  wait_for_earlier_kernels();
  if (token >= tokens.count) return;
  const uint4 own = x[thread_in_grid()];
  for (int first = 0; first < tokens.top_k; first += kAtOnce) {
    int64_t rows[kAtOnce];
    unrolled<kAtOnce>([&](int i) {
      rows[i] = first + i < tokens.top_k ? tokens.rows[token * tokens.top_k + first + i] : -1;
    });
    unrolled<kAtOnce>(
        [&](int i) { store_if(rows[i] >= 0, sorted + rows[i] * tokens.vectors + column, own); });
  }
}

__global__ void __launch_bounds__(kThreads, 1)
    combine_kernel(const Tokens tokens, const Bf16* sorted, const float* weights, Bf16* y) {
  const int64_t token = thread_in_grid() / tokens.vectors;
  const int64_t column = thread_in_grid() % tokens.vectors;
  wait_for_earlier_kernels();
  if (token >= tokens.count) return;
  float sums[8] = {};
  for (int first = 0; first < tokens.top_k; first += kAtOnce) {
    int64_t rows[kAtOnce];
    float factors[kAtOnce];
    unrolled<kAtOnce>([&](int i) {
      const int64_t choice = token * tokens.top_k + first + i;
      rows[i] = first + i < tokens.top_k ? tokens.rows[choice] : -1;
      factors[i] = first + i < tokens.top_k ? weights[choice] : 0;
    });
    Pack<Bf16, 8> parts[kAtOnce] = {};
    unrolled<kAtOnce>([&](int i) {
      if (rows[i] >= 0) parts[i] = load_pack<8>(sorted + (rows[i] * tokens.vectors + column) * 8);
    });
    unrolled<kAtOnce * 8>([&](int i) { sums[i % 8] += factors[i / 8] * parts[i / 8][i % 8]; });
  }
  store_pack(y + thread_in_grid() * 8, make_pack<Bf16, 8>([&](int e) { return sums[e]; }));
}

Tokens tokens_of(const Experts& layer, const int32_t* rows) {
  return {rows, layer.tokens, static_cast<int>(layer.hidden / 8), static_cast<int>(layer.top_k)};
}

Grid grid_for(const Experts& layer) {
  return {ceil_div(layer.tokens * layer.hidden / 8, kThreads), kThreads};
}

int64_t most_active(const Experts& layer) {
  return std::min(layer.experts, layer.tokens * layer.top_k);
}

}  // namespace

int rows_in_tile(const Experts& layer) {
  if (layer.dtype != DType::int4) return kTileRows;
  // A tile takes as long however few rows it has, and each further tile widens the weights again.
  // So it is to hold an expert that has one standard deviation more than its even share.
  const auto tokens = static_cast<double>(layer.tokens);
  const double share =
      tokens * static_cast<double>(layer.top_k) / static_cast<double>(layer.experts);
  const double rows = std::min(share + std::sqrt(share), tokens);
  // The widest is 5% faster for each row, which pays once an expert's last tile hardly counts.
  return rows <= 16 ? 16 : rows <= 32 ? 32 : rows <= 320 ? 64 : 128;
}

int64_t most_sorted_rows(const Experts& layer) {
  return layer.tokens * layer.top_k + most_active(layer) * (kWarpRows - 1);
}

int64_t most_row_tiles(const Experts& layer) {
  return layer.tokens * layer.top_k / rows_in_tile(layer) + most_active(layer);
}

void launch_sort(const Experts& layer, const int32_t* ids, int32_t* rows, RowTile* tiles,
                 const LaunchContext& context) {
  with_rows_in_tile(layer, [&](auto in_tile) {
    launch(sort_kernel<decltype(in_tile)::value>, {1, kMostExperts}, context, ids,
           layer.tokens * layer.top_k, layer.experts, rows, tiles, most_row_tiles(layer),
           context.bad_index);
  });
}

void launch_scatter(const Experts& layer, const void* x, const int32_t* rows, void* sorted,
                    const LaunchContext& context) {
  launch(scatter_kernel, grid_for(layer), context, tokens_of(layer, rows),
         static_cast<const uint4*>(x), static_cast<uint4*>(sorted));
}

void launch_combine(const Experts& layer, const void* sorted, const int32_t* rows,
                    const float* weights, void* y, const LaunchContext& context) {
  launch(combine_kernel, grid_for(layer), context, tokens_of(layer, rows),
         static_cast<const Bf16*>(sorted), weights, static_cast<Bf16*>(y));
}

}  // namespace warpgauge::gemm::hopper
