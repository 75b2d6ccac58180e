// A or A' times a basis, which is all that the tiers of ternary/svd differ in.

#include "core/numbers.hpp"
#include "gpu/device/mma.cuh"
#include "kernels/ternary/svd/matrix.cuh"

// Offsets within a tile or a row fit in 32 bits, and 64 would cost instructions.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace warpgauge::ternary {
namespace {

constexpr int kWarps = 16;
constexpr int kThreads = kWarps * kWarpSize;
constexpr int kTileRows = 16;

/// A or A', with zeros around it.
template <bool kIsPacked, bool kTransposed>
struct Factor {
  static constexpr bool kIsAcross = kTransposed;

  const void* a;
  int rows;
  int depth;

  [[nodiscard]] __device__ __forceinline__ float at(int row, int k) const {
    const int r = min(row, rows - 1);
    const int c = min(k, depth - 1);
    const uint64_t i = kTransposed ? int64_t{c} * rows + r : int64_t{r} * depth + c;
    float value = 0;
    if (kIsPacked) {
      const uint2 pair = static_cast<const uint2*>(a)[i / 32];
      value = negate_or_drop(1, pair, static_cast<int>(i % 32));
    } else {
      value = static_cast<const float*>(a)[i];
    }
    return k < depth ? value : 0;
  }
};

template <class F>
__global__ void naive_product(F factor, const float* x, float* y, int stride) {
  wait_for_earlier_kernels();
  const int64_t i = thread_in_grid();
  if (i / stride >= factor.rows) return;
  float total = 0;
  for (int k = 0; k < factor.depth; ++k)
    total += factor.at(static_cast<int>(i / stride), k) * x[int64_t{k} * stride + i % stride];
  y[i] = total;
}

/// A block makes 16 rows and 32 columns of y. Its warps share out the depth, 32 at a time, and
/// `add_up` leaves each one's sums in its own tile of shared memory.
using Tile = float[kTileRows][kWarpSize + 4];

template <class F, class AddUp>
__device__ __forceinline__ void make_tile(const F& factor, const float* x, float* y, int stride,
                                          const AddUp& add_up) {
  __shared__ __align__(16) Tile tiles[kWarps];
  const int first_row = static_cast<int>(blockIdx.x) / (stride / kWarpSize) * kTileRows;
  const int first_column = static_cast<int>(blockIdx.x) % (stride / kWarpSize) * kWarpSize;
  const int warp = static_cast<int>(threadIdx.x) / kWarpSize;
  const int lane = static_cast<int>(threadIdx.x) % kWarpSize;
  wait_for_earlier_kernels();
  const auto x_at = [&](int k, int column) {
    return x[int64_t{min(k, factor.depth - 1)} * stride + first_column + column];
  };
  add_up(tiles[warp], first_row, warp * kWarpSize, lane, x_at);
  __syncthreads();
  float total = 0;
  unrolled<kWarps>([&](int i) { total += tiles[i][warp][lane]; });
  if (first_row + warp < factor.rows)
    y[int64_t{first_row + warp} * stride + first_column + lane] = total;
}

/// A lane has a column of y. A passes through shared memory, so that it is read along its rows.
template <class F>
__global__ void __launch_bounds__(kThreads)
    warp_product(F factor, const float* x, float* y, int stride) {
  make_tile(factor, x, y, stride, [&](Tile& tile, int first_row, int start, int lane, auto x_at) {
    float sums[kTileRows] = {};
    for (int k = start; k < factor.depth; k += kThreads) {
      unrolled<kTileRows>([&](int i) {
        const int row = F::kIsAcross ? lane % kTileRows : i;
        const int column = F::kIsAcross ? 2 * i + lane / kTileRows : lane;
        tile[row][column] = factor.at(first_row + row, k + column);
      });
      __syncwarp();
      unrolled<kWarpSize / 4>([&](int i) {
        const auto four = make_pack<float, 4>([&](int e) { return x_at(k + 4 * i + e, lane); });
        unrolled<kTileRows>([&](int row) {
          const auto a = load_pack<4>(&tile[row][4 * i]);
          unrolled<4>([&](int e) { sums[row] += a[e] * four[e]; });
        });
      });
      __syncwarp();
    }
    unrolled<kTileRows>([&](int row) { tile[row][lane] = sums[row]; });
  });
}

/// On tf32 tensor cores, three times over for the accuracy of fp32. Column g of mma i is column 4g
/// + i of the basis, so that one load serves all four.
template <class F>
__global__ void __launch_bounds__(kThreads)
    ptx_product(F factor, const float* x, float* y, int stride) {
  const float* columns = x + blockIdx.x % (stride / kWarpSize) * kWarpSize;
  make_tile(
      factor, x, y, stride, [&](Tile& tile, int first_row, int start, int lane, auto /*x_at*/) {
        const int g = lane / 4;
        const int t = lane % 4;
        const auto x_at = [&](int k) {
          return load_pack<4>(columns + int64_t{min(k, factor.depth - 1)} * stride + 4 * g);
        };
        float4 sums[4] = {};
        for (int first = start; first < factor.depth; first += kThreads) {
          // Tensor cores round towards zero, which would add up over a long sum.
          float4 parts[4] = {};
          unrolled<kWarpSize / 8>([&](int step) {
            const int k = first + 8 * step + t;
            const int row = first_row + g;
            const float4 a{factor.at(row, k), factor.at(row + 8, k), factor.at(row, k + 4),
                           factor.at(row + 8, k + 4)};
            const auto near = x_at(k);
            const auto far = x_at(k + 4);
            unrolled<4>([&](int i) { parts[i] = mma::fp32(a, {near[i], far[i]}, parts[i]); });
          });
          unrolled<4>([&](int i) {
            sums[i] = {sums[i].x + parts[i].x, sums[i].y + parts[i].y, sums[i].z + parts[i].z,
                       sums[i].w + parts[i].w};
          });
        }
        unrolled<16>([&](int i) {
          tile[g + i / 2 % 2 * 8][4 * (2 * t + i % 2) + i / 4] = mma::element(sums[i / 4], i % 4);
        });
      });
}

template <class F>
void launch_product(const F& factor, Tier tier, const float* x, float* y, int stride,
                    const LaunchContext& context) {
  constexpr int kNaiveThreads = 128;
  if (tier == Tier::naive) {
    return launch(naive_product<F>,
                  {ceil_div(int64_t{factor.rows} * stride, kNaiveThreads), kNaiveThreads}, context,
                  factor, x, y, stride);
  }
  launch(tier == Tier::warp ? warp_product<F> : ptx_product<F>,
         {ceil_div(factor.rows, kTileRows) * (stride / kWarpSize), kThreads}, context, factor, x, y,
         stride);
}

}  // namespace

void multiply(const Svd& svd, Tier tier, bool transposed, const float* x, float* y,
              const Call& call) {
  const void* a = call.inputs[0].data;
  const auto run = [&](auto factor) {
    launch_product(factor, tier, x, y, svd.stride(), call.context);
  };
  if (svd.is_packed)
    return transposed ? run(Factor<true, true>{a, svd.width, svd.rows})
                      : run(Factor<true, false>{a, svd.rows, svd.width});
  transposed ? run(Factor<false, true>{a, svd.width, svd.rows})
             : run(Factor<false, false>{a, svd.rows, svd.width});
}

}  // namespace warpgauge::ternary
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
