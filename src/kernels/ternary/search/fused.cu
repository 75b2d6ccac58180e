// Scores go straight into lists of the best. A block scans its share of the corpus for a group of
// queries, and a second kernel merges the blocks' lists. A query's norm cannot change its ranking,
// so it comes in only then.
//
// With many queries, putting rows into lists costs more than scoring them. So a sample of the
// corpus is scanned first for each share's one best row. The k-th of those is a floor that few rows
// pass.

#include <algorithm>

#include "core/numbers.hpp"
#include "gpu/device/mma.cuh"
#include "gpu/host/occupancy.hpp"
#include "kernels/ternary/packed.cuh"
#include "kernels/ternary/search/leaders.cuh"
#include "kernels/ternary/search/search.hpp"

// Offsets within a tile or a row fit in 32 bits, and 64 would cost instructions.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace warpgauge::ternary {
namespace {

constexpr int kWarps = 8;
constexpr int kThreads = kWarps * kWarpSize;
constexpr int kMostLists = kWarpSize * kWarpSize;
constexpr int kTileRows = 16;
constexpr int kTileQueries = 8;

struct Scan {
  Search search;
  const uint4* corpus;
  const uint4* queries;
  Key* lists;   ///< For each query, one from each share.
  Key* floors;  ///< For each query, if there are any: at least k rows are above it.
  int shares;
  int group;  ///< The queries of a block.
  int lanes;  ///< That share a row, in the warp tier.

  /// Between queries in shared memory. Two neighbours then fill all the banks.
  [[nodiscard]] constexpr int stride() const { return (search.chunks() + 3) / 8 * 8 + 4; }
  [[nodiscard]] constexpr int groups() const { return (search.queries + group - 1) / group; }
  [[nodiscard]] constexpr int shared_bytes() const {
    return group * (stride() * 16 + kWarps * search.k * 8);
  }
};

template <Vectors kForm>
__device__ __forceinline__ float dot(uint4 a, uint4 b) {
  if constexpr (kForm == Vectors::packed) {
    return static_cast<float>(dot_by_popcount(a, b));
  } else {
    using T = std::conditional_t<kForm == Vectors::fp16, __half, float>;
    const auto x = cuda::std::bit_cast<Pack<T, kPerVector<T>>>(a);
    const auto y = cuda::std::bit_cast<Pack<T, kPerVector<T>>>(b);
    float total = 0;
    unrolled<kPerVector<T>>([&](int i) { total += x[i] * y[i]; });
    return total;
  }
}

__device__ __forceinline__ float inverse_norm(float squares, int lanes) {
  const float total = Sum{squares}.across(lanes).total;
  return total > 0 ? rsqrtf(total) : 0;
}

/// A block's queries, padded with zeros, and its warps' lists. Blocks that read the same share of
/// the corpus are neighbours, so that L2 serves all but the first.
class Block {
 public:
  __device__ explicit Block(const Scan& scan)
      : scan_(scan), first_query_(static_cast<int>(blockIdx.x) % scan.groups() * scan.group) {
    extern __shared__ uint4 memory[];
    queries = memory;
    all_lists_ = reinterpret_cast<Key*>(memory + scan.group * scan.stride());
    lists = all_lists_ + warp_ * scan.group * scan.search.k;
    count = min(scan.group, scan.search.queries - first_query_);
    wait_for_earlier_kernels();
    for (unsigned query = threadIdx.x % kWarpSize; query < static_cast<unsigned>(scan.group);
         query += kWarpSize) {
      const Key floor = scan.floors != nullptr && query < static_cast<unsigned>(count)
                            ? scan.floors[first_query_ + query]
                            : 0;
      for (int place = 0; place < scan.search.k; ++place)
        lists[query * scan.search.k + place] = floor;
    }
    const int chunks = scan.search.chunks();
    for (int query = warp_; query < scan.group; query += kWarps) {
      for (int i = static_cast<int>(threadIdx.x) % kWarpSize; i < scan.stride(); i += kWarpSize) {
        memory[query * scan.stride() + i] = query < count && i < chunks
                                                ? scan.queries[(first_query_ + query) * chunks + i]
                                                : uint4{};
      }
    }
    __syncthreads();
  }

  /// Calls `action(first row)` for each of this warp's runs of rows.
  template <class Action>
  __device__ __forceinline__ void for_each_run(unsigned rows, const Action& action) const {
    for (unsigned row = (share() * kWarps + warp_) * rows;
         row < static_cast<unsigned>(scan_.search.rows); row += scan_.shares * kWarps * rows)
      action(row);
  }

  [[nodiscard]] __device__ const uint4* row(unsigned i) const {
    return scan_.corpus + uint64_t{min(i, scan_.search.rows - 1)} * scan_.search.chunks();
  }

  /// Brings the first 4 KiB of this warp's next tile to L2.
  __device__ void prefetch_after(unsigned first) const {
    const unsigned next = first + scan_.shares * kWarps * kTileRows;
    const unsigned chunk = threadIdx.x % kWarpSize * 8;
    if (next + kTileRows <= static_cast<unsigned>(scan_.search.rows) &&
        chunk < static_cast<unsigned>(kTileRows * scan_.search.chunks()))
      asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(row(next) + chunk)));
  }

  __device__ void hand_in() const {
    __syncthreads();
    const int k = scan_.search.k;
    for (int query = warp_; query < count; query += kWarps) {
      const Key key = merge_lists({all_lists_ + query * k, kWarps, scan_.group * k, k}, k);
      if (const unsigned lane = threadIdx.x % kWarpSize; lane < static_cast<unsigned>(k))
        scan_.lists[((first_query_ + query) * scan_.shares + share()) * k + lane] = key;
    }
  }

  const uint4* queries;
  Key* lists;
  int count;

 private:
  [[nodiscard]] __device__ unsigned share() const { return blockIdx.x / scan_.groups(); }

  const Scan& scan_;
  int first_query_;
  int warp_ = static_cast<int>(threadIdx.x) / kWarpSize;
  Key* all_lists_;
};

/// Part of a warp shares a row, and shuffles add up its products.
template <Vectors kForm, int kQueries>
__global__ void __launch_bounds__(kThreads) warp_scan(const __grid_constant__ Scan scan) {
  const Block block(scan);
  const unsigned lane = threadIdx.x % kWarpSize;
  const int first_chunk = static_cast<int>(lane) & (scan.lanes - 1);
  block.for_each_run(kWarpSize / scan.lanes, [&](unsigned first) {
    const unsigned row = first + lane / scan.lanes;
    const uint4* chunks = block.row(row);
    float dots[kQueries] = {};
    float squares = 0;
#pragma unroll 3
    for (int i = first_chunk; i < scan.search.chunks(); i += scan.lanes) {
      const uint4 chunk = chunks[i];
      squares += dot<kForm>(chunk, chunk);
      unrolled<kQueries>(
          [&](int q) { dots[q] += dot<kForm>(chunk, block.queries[q * scan.stride() + i]); });
    }
    const float inverse = inverse_norm(squares, scan.lanes);
    unrolled<kQueries>([&](int q) {
      offer(block.lists, scan.search.k, q, Sum{dots[q]}.across(scan.lanes).total * inverse, row,
            first_chunk == 0 && row < static_cast<unsigned>(scan.search.rows) && q < block.count);
    });
  });
  block.hand_in();
}

/// Sums of 16 rows times 8 queries. A lane's chunk goes to the mma as it lies: the order along a
/// vector does not matter if it is the same on both sides.
template <Vectors kForm>
struct Tile {
  float4 sums{};

  __device__ __forceinline__ void add(uint4 upper, uint4 lower, uint4 query) {
    const auto half = [&](uint4 a, uint2 b) {
      sums = kForm == Vectors::fp16
                 ? mma::fp16(a, b, sums)
                 : mma::fp32(cuda::std::bit_cast<float4>(a), cuda::std::bit_cast<float2>(b), sums);
    };
    half({upper.x, lower.x, upper.y, lower.y}, {query.x, query.y});
    half({upper.z, lower.z, upper.w, lower.w}, {query.z, query.w});
  }

  [[nodiscard]] __device__ __forceinline__ float sum(int i) const { return mma::element(sums, i); }
};

/// The one-bit mma counts the places where the signs are alike, and those where they differ.
template <>
struct Tile<Vectors::packed> {
  int4 alike{};
  int4 unlike{};

  __device__ __forceinline__ void add(uint4 upper, uint4 lower, uint4 query) {
    unrolled<2>([&](int half) {
      const auto by_sign = [&](uint4 chunk) {
        const uint2 pair = half == 0 ? uint2{chunk.x, chunk.y} : uint2{chunk.z, chunk.w};
        return uint2{pair.x & ~pair.y, pair.x & pair.y};
      };
      const uint4 a{by_sign(upper).x, by_sign(lower).x, by_sign(upper).y, by_sign(lower).y};
      const uint2 b = by_sign(query);
      alike = mma::bits(a, b, alike);
      unlike = mma::bits(a, {b.y, b.x}, unlike);
    });
  }

  [[nodiscard]] __device__ __forceinline__ float sum(int i) const {
    return static_cast<float>(mma::element(alike, i) - mma::element(unlike, i));
  }
};

/// A warp multiplies 16 rows, straight from global memory, by kTiles x 8 queries.
template <Vectors kForm, int kTiles>
__global__ void __launch_bounds__(kThreads, kTiles == 1 ? 4 : 2)
    ptx_scan(const __grid_constant__ Scan scan) {
  constexpr int kSteps = kForm == Vectors::packed ? 2 : 4;  // Of four chunks, on their way at once.
  const Block block(scan);
  const int g = static_cast<int>(threadIdx.x) % kWarpSize / 4;
  const int t = static_cast<int>(threadIdx.x) % 4;
  const int chunks = scan.search.chunks();
  block.for_each_run(kTileRows, [&](unsigned first) {
    const uint4* rows[] = {block.row(first + g) + t, block.row(first + g + 8) + t};
    // A packed run is too short to keep DRAM busy by itself.
    if (kForm == Vectors::packed) block.prefetch_after(first);
    Tile<kForm> tiles[kTiles];
    float squares[2] = {};
#pragma unroll 1
    for (int start = 0; start < chunks; start += 4 * kSteps) {
      uint4 held[kSteps][2] = {};
      unrolled<2 * kSteps>([&](int i) {
        if (start + i / 2 * 4 + t < chunks)
          held[i / 2][i % 2] = load_once(rows[i % 2] + start + i / 2 * 4);
      });
      unrolled<kSteps>([&](int step) {
        if (start + 4 * step >= chunks) return;
        unrolled<2>([&](int r) { squares[r] += dot<kForm>(held[step][r], held[step][r]); });
        const uint4* queries = block.queries + g * scan.stride() + start + 4 * step + t;
        unrolled<kTiles>([&](int i) {
          tiles[i].add(held[step][0], held[step][1], queries[i * kTileQueries * scan.stride()]);
        });
      });
    }
    const float inverses[] = {inverse_norm(squares[0], 4), inverse_norm(squares[1], 4)};
    unrolled<4 * kTiles>([&](int i) {
      const int query = i / 4 * kTileQueries + 2 * t + i % 2;
      const unsigned row = first + g + i / 2 % 2 * 8;
      if (query - 2 * t >= block.count) return;
      offer(block.lists, scan.search.k, query, tiles[i / 4].sum(i % 4) * inverses[i / 2 % 2], row,
            row < static_cast<unsigned>(scan.search.rows) && query < block.count);
    });
  });
  block.hand_in();
}

/// A block for each query. Each warp merges 32 lists, and the first merges theirs. Lane i of the
/// first warp gets place i, of `k`.
__device__ __forceinline__ Key merge_shares(const Scan& scan, int k) {
  __shared__ Key merged[kWarpSize][Search::kMostK + 1];
  const int length = scan.search.k;
  const int warp = static_cast<int>(threadIdx.x) / kWarpSize;
  merged[warp][threadIdx.x % kWarpSize] =
      merge_lists({scan.lists + (blockIdx.x * scan.shares + warp * kWarpSize) * length,
                   scan.shares - warp * kWarpSize, length, length},
                  k);
  __syncthreads();
  if (warp > 0) return 0;
  return merge_lists({merged[0], static_cast<int>(blockDim.x) / kWarpSize, Search::kMostK + 1, k},
                     k);
}

__global__ void __launch_bounds__(kMostLists)
    find_floors(const __grid_constant__ Scan sample, int k, Key* floors) {
  wait_for_earlier_kernels();
  const Key key = merge_shares(sample, k);
  if (threadIdx.x == static_cast<unsigned>(k - 1)) floors[blockIdx.x] = key > 0 ? key - 1 : 0;
}

template <Vectors kForm>
__global__ void __launch_bounds__(kMostLists)
    write_best(const __grid_constant__ Scan scan, float* scores, int* rows) {
  const int k = scan.search.k;
  wait_for_earlier_kernels();
  float squares = 0;
  for (unsigned i = threadIdx.x;
       threadIdx.x < kWarpSize && i < static_cast<unsigned>(scan.search.chunks()); i += kWarpSize) {
    const uint4 chunk = scan.queries[blockIdx.x * scan.search.chunks() + i];
    squares += dot<kForm>(chunk, chunk);
  }
  const Key key = merge_shares(scan, k);
  const float inverse = inverse_norm(squares, kWarpSize);
  if (threadIdx.x >= static_cast<unsigned>(k)) return;
  scores[blockIdx.x * k + threadIdx.x] = score_of(key) * inverse;
  rows[blockIdx.x * k + threadIdx.x] = row_of(key);
}

/// The rows to find the floors in, or 0 if that would not pay.
int sample_rows(const Scan& scan) {
  const Search& search = scan.search;
  if (search.queries < 3 || search.k == 1 || scan.shares < search.k) return 0;
  // Every share then has some, and the sample holds enough to give a high floor.
  const int rows = std::max(scan.shares * kWarps * kTileRows, std::min(search.rows / 8, 1 << 16));
  return rows <= search.rows / 2 ? rows : 0;
}

template <Vectors kForm>
Kernel bind(const Search& search, Tier tier) {
  using Choice = std::pair<int, void (*)(Scan)>;
  const std::vector<Choice> choices =
      tier == Tier::warp
          ? std::vector<Choice>{{8, warp_scan<kForm, 8>}, {1, warp_scan<kForm, 1>}}
          : std::vector<Choice>{
                {64, ptx_scan<kForm, 8>}, {16, ptx_scan<kForm, 2>}, {8, ptx_scan<kForm, 1>}};
  // The largest group that is more than half used, and of which an SM holds two blocks.
  Scan scan{.search = search, .lanes = lanes_for(search.chunks(), 3, kWarpSize)};
  void (*kernel)(Scan) = nullptr;
  for (const auto& [group, candidate] : choices) {
    scan.group = group;
    kernel = candidate;
    if (2 * search.queries > group && 2 * scan.shared_bytes() < current_gpu().shared_bytes) break;
  }
  if (scan.shared_bytes() > current_gpu().shared_bytes)
    throw unsupported_error("eight such queries do not fit in the card's shared memory");
  Grid grid{1, kThreads, 1, scan.shared_bytes()};
  const int64_t places =
      int64_t{resident_blocks(reinterpret_cast<const void*>(kernel), grid)} * current_gpu().sms;
  const int64_t most = std::min<int64_t>(kMostLists, ceil_div(search.rows, kWarps * kTileRows));
  scan.shares = static_cast<int>(std::clamp<int64_t>(places / scan.groups(), 1, most));
  grid.blocks = int64_t{scan.shares} * scan.groups();
  const int64_t keys = int64_t{search.queries} * scan.shares * search.k;
  const Grid merging{search.queries, static_cast<unsigned>(round_up(scan.shares, kWarpSize))};
  return {[=](const Call& call) {
            Scan args = scan;
            args.corpus = call.inputs[0].as<const uint4>();
            args.queries = call.inputs[1].as<const uint4>();
            args.lists = static_cast<Key*>(call.context.workspace);
            Scan sample = args;
            sample.search.rows = sample_rows(scan);
            sample.search.k = 1;
            if (sample.search.rows > 0) {
              args.floors = args.lists + keys;
              launch(kernel, grid, call.context, sample);
              launch(find_floors, merging, call.context, sample, search.k, args.floors);
            }
            launch(kernel, grid, call.context, args);
            launch(write_best<kForm>, merging, call.context, args, call.outputs[0].as<float>(),
                   call.outputs[1].as<int>());
          },
          (keys + search.queries) * int64_t{sizeof(Key)}};
}

}  // namespace

Kernel fused_search(const Search& search, Tier tier) {
  if (tier == Tier::ptx && current_gpu().capability < 80)
    throw unsupported_error("its mma needs sm_80");
  if (search.data == Vectors::packed) return bind<Vectors::packed>(search, tier);
  return search.data == Vectors::fp16 ? bind<Vectors::fp16>(search, tier)
                                      : bind<Vectors::dense>(search, tier);
}

}  // namespace warpgauge::ternary
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
