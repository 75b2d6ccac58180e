// The k largest of a wide row lie in the k groups of elements whose maxima are largest, however
// ties fall. So one kernel streams the rows and writes each group's maximum, and a second, with a
// block for each row, selects among the maxima and then among the elements of those few groups.

#include <algorithm>
#include <bit>

#include "core/numbers.hpp"
#include "gpu/device/divisor.cuh"
#include "gpu/device/reduce.cuh"
#include "kernels/op/select/entries.cuh"

namespace warpgauge::op {
namespace {

constexpr int kStreamThreads = 256;
constexpr int kStreamChunks = 4;
constexpr int kMostSelectThreads = 1024;
constexpr int kDigitBits = 8;
constexpr int kBins = 1 << kDigitBits;

/// A group is the vectors of `lanes` threads. Vectors are aligned in memory, so the first group of
/// a row may start before it.
struct Groups {
  int lanes = 0;  ///< 0 if the row is too narrow to gain from groups.
  int size_shift = 0;
  int64_t per_row = 0;

  explicit Groups(const Sorting& sorting) {
    // Both selections are cheapest when they have about as many candidates.
    const int64_t per_vector = kVectorBytes / size_of(sorting.dtype);
    int64_t size = 2 * per_vector;
    while (size < kWarpSize * per_vector && 2 * size * size * sorting.kept < sorting.width)
      size *= 2;
    if (sorting.width < std::max<int64_t>(4096, 4 * size * sorting.kept)) return;
    lanes = static_cast<int>(size / per_vector);
    size_shift = std::countr_zero<uint64_t>(size);
    per_row = ceil_div(sorting.width + per_vector - 1, size);
  }
};

template <class T>
__device__ int elements_before(const T* row) {
  return static_cast<int>(reinterpret_cast<uintptr_t>(row) % kVectorBytes / sizeof(T));
}

template <class T>
__global__ void __launch_bounds__(kStreamThreads)
    maxima_kernel(const __grid_constant__ SortOperands<T> io, const Groups groups,
                  const Divisor blocks_per_row, uint32_t* maxima) {
  constexpr int kPer = kPerVector<T>;
  const auto [row, block] = blocks_per_row.divide(blockIdx.x);
  const T* x = io.x[row];
  const int before = elements_before(x);
  const int64_t first = block * kStreamThreads * kStreamChunks + threadIdx.x;
  const auto column_of = [&](int64_t c) { return (first + c * kStreamThreads) * kPer - before; };
  const auto is_whole = [&](int c) { return column_of(c) >= 0 && column_of(c) + kPer <= io.width; };
  Pack<T, kPer> chunks[kStreamChunks];
  wait_for_earlier_kernels(io);
  unrolled<kStreamChunks>([&](int c) {
    chunks[c] = load_pack<kPer>(x + (is_whole(c) ? column_of(c) : kPer - before));
  });
  unrolled<kStreamChunks>([&](int c) {
    uint32_t key =
        Order<T>::key_of_bits(make_pack<T, 1>([&](int) { return largest_in(chunks[c]); }).words[0]);
    if (!is_whole(c)) {
      key = 0;
#pragma unroll 1
      for (int64_t i = max(column_of(c), int64_t{0}); i < min(column_of(c) + kPer, io.width); ++i) {
        key = max(key, Order<T>::key_at(x + i));
      }
    }
    key = max_of_lanes(key, groups.lanes);
    const int64_t group = (column_of(c) + before) >> groups.size_shift;
    if ((threadIdx.x & (groups.lanes - 1)) == 0 && group < groups.per_row)
      maxima[row * groups.per_row + group] = key;
  });
}

struct Selection {
  unsigned bins[kBins];
  uint32_t prefix;  ///< The digits of the k-th largest key that are known.
  unsigned wanted;  ///< Of the keys that have those digits.
  unsigned taken;
  unsigned ties_seen;
};

/// The first warp finds the bin of the k-th largest key, and clears the bins.
__device__ void choose_digit(Selection& state, int shift) {
  constexpr int kPerLane = kBins / kWarpSize;
  const int top = kBins - 1 - static_cast<int>(threadIdx.x) * kPerLane;
  const unsigned wanted = state.wanted;
  unsigned counts[kPerLane];
  unsigned own = 0;
  unrolled<kPerLane>([&](int i) {
    counts[i] = state.bins[top - i];
    state.bins[top - i] = 0;
    own += counts[i];
  });
  unsigned through = own;
  for (unsigned distance = 1; distance < kWarpSize; distance *= 2) {
    const unsigned earlier = __shfl_up_sync(kAllLanes, through, distance);
    if (threadIdx.x >= distance) through += earlier;
  }
  __syncwarp();
  unsigned above = through - own;
  unrolled<kPerLane>([&](int i) {
    if (above < wanted && above + counts[i] >= wanted) {
      state.prefix |= static_cast<uint32_t>(top - i) << shift;
      state.wanted = wanted - above;
    }
    above += counts[i];
  });
}

/// Radix selection by the whole block: calls `take(slot, key, i)` for the k largest of `key_at(i)`.
template <int kKeyBits, class KeyAt, class Take>
__device__ __forceinline__ void select_k(Selection& state, int64_t count, int k,
                                         const KeyAt& key_at, const Take& take) {
  constexpr int kInFlight = 4;
  const auto for_each_key = [&](const auto& action) {
    for (int64_t start = threadIdx.x; start < count; start += int64_t{kInFlight} * blockDim.x) {
      const auto index = [&](int j) {
        const int offset = j * static_cast<int>(blockDim.x);
        return start + offset;
      };
      uint32_t keys[kInFlight];
      unrolled<kInFlight>([&](int j) { keys[j] = key_at(min(index(j), count - 1)); });
      unrolled<kInFlight>([&](int j) {
        if (index(j) < count) action(keys[j], index(j));
      });
    }
    __syncthreads();
  };
  for (int bin = threadIdx.x; bin < kBins; bin += static_cast<int>(blockDim.x)) state.bins[bin] = 0;
  if (threadIdx.x == 0) {
    state.prefix = state.taken = state.ties_seen = 0;
    state.wanted = k;
  }
  __syncthreads();
#pragma unroll 1
  for (int shift = kKeyBits - kDigitBits; shift >= 0; shift -= kDigitBits) {
    const uint32_t prefix = state.prefix;
    for_each_key([&](uint32_t key, int64_t) {
      if ((key ^ prefix) >> shift < kBins) atomicAdd(&state.bins[key >> shift & (kBins - 1)], 1U);
    });
    if (threadIdx.x < kWarpSize) choose_digit(state, shift);
    __syncthreads();
  }
  const uint32_t least = state.prefix;
  const unsigned ties_wanted = state.wanted;
  for_each_key([&](uint32_t key, int64_t i) {
    if (key > least || (key == least && atomicAdd(&state.ties_seen, 1U) < ties_wanted)) {
      take(atomicAdd(&state.taken, 1U), key, i);
    }
  });
}

template <class T>
__global__ void __launch_bounds__(kMostSelectThreads)
    select_kernel(const __grid_constant__ SortOperands<T> io, const Groups groups,
                  const uint32_t* maxima) {
  constexpr int kKeyBits = Order<T>::kBits;
  __shared__ Selection state;
  extern __shared__ int64_t lists[];
  const auto k = static_cast<int>(io.kept);
  int64_t* group_starts = lists;
  int64_t* columns = lists + k;
  auto* keys = reinterpret_cast<uint32_t*>(columns + k);
  const int64_t row = blockIdx.x;
  const T* x = io.x[row];
  const bool has_groups = groups.lanes > 0;

  wait_for_earlier_kernels(io);
  if (has_groups) {
    select_k<kKeyBits>(
        state, groups.per_row, k, [&](int64_t i) { return maxima[row * groups.per_row + i]; },
        [&](unsigned slot, uint32_t, int64_t i) {
          group_starts[slot] = (i << groups.size_shift) - elements_before(x);
        });
  }
  const auto column_of = [&](int64_t i) {
    return has_groups ? group_starts[i >> groups.size_shift] + (i & ((1 << groups.size_shift) - 1))
                      : i;
  };
  const auto key_at = [&](int64_t i) {
    const auto column = static_cast<uint64_t>(column_of(i));
    const bool exists = column < static_cast<uint64_t>(io.width);
    const uint32_t key = Order<T>::key_at(x + (exists ? column : 0));
    return exists ? key : 0;
  };
  select_k<kKeyBits>(state, has_groups ? int64_t{k} << groups.size_shift : io.width, k, key_at,
                     [&](unsigned slot, uint32_t key, int64_t i) {
                       keys[slot] = key;
                       columns[slot] = column_of(i);
                     });

  for (int slot = threadIdx.x; slot < k; slot += static_cast<int>(blockDim.x)) {
    const uint32_t key = keys[slot];
    const int64_t column = columns[slot];
    int place = 0;
#pragma unroll 8
    for (int other = 0; other < k; ++other) {
      const bool is_earlier = columns[other] < column;
      place += keys[other] > key || (keys[other] == key && is_earlier) ? 1 : 0;
    }
    io.write(row, place, key ^ io.inversion, column);
  }
}

}  // namespace

void select_largest(const Sorting& sorting, const Call& call) {
  const Groups groups(sorting);
  auto* maxima = static_cast<uint32_t*>(call.context.workspace);
  const int64_t candidates = groups.lanes > 0
                                 ? std::max(groups.per_row, sorting.kept << groups.size_shift)
                                 : sorting.width;
  const int64_t keys_per_thread = sorting.rows <= int64_t{2} * current_gpu().sms ? 4 : 16;
  const int64_t threads = std::min<int64_t>(
      round_up(ceil_div(candidates, keys_per_thread), kWarpSize), kMostSelectThreads);
  // The compiler reads the lists in whole vectors, so they are padded to one.
  const auto list_bytes =
      static_cast<int>(round_up(sorting.kept * (8 + 8 + 4), kVectorBytes) + kVectorBytes);
  with_float_type(sorting.dtype, [&]<class T>(T) {
    const SortOperands<T> io(sorting, call);
    const int64_t blocks_per_row =
        ceil_div(groups.per_row * groups.lanes, int64_t{kStreamThreads} * kStreamChunks);
    launch(maxima_kernel<T>, {sorting.rows * blocks_per_row, kStreamThreads}, call.context, io,
           groups, Divisor(blocks_per_row), maxima);
    launch(select_kernel<T>, {sorting.rows, dim3(threads), 1, list_bytes}, call.context, io, groups,
           maxima);
  });
}

int64_t selection_workspace_bytes(const Sorting& sorting) {
  return checked_mul(sorting.rows * Groups(sorting).per_row, sizeof(uint32_t));
}

}  // namespace warpgauge::op
