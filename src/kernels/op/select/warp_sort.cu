#include <bit>

#include "core/numbers.hpp"
#include "gpu/device/reduce.cuh"
#include "kernels/op/select/entries.cuh"

namespace warpgauge::op {
namespace {

constexpr int kThreads = 128;

template <class Word>
__device__ __forceinline__ void put_in_order(Word& low, Word& high) {
  const Word smaller = min(low, high);
  high = max(low, high);
  low = smaller;
}

/// Orders the items of one thread that are kFirstDistance apart, then those half as far, and so on.
template <int kFirstDistance, class Word, int kItems>
__device__ __forceinline__ void merge_items(Word (&items)[kItems]) {
  if constexpr (kFirstDistance > 0) {
    unrolled<kItems>([&](int i) {
      if ((i & kFirstDistance) == 0) put_in_order(items[i], items[i | kFirstDistance]);
    });
    merge_items<kFirstDistance / 2>(items);
  }
}

/// A merge starts by comparing each half with the mirror image of the other, so that every run is
/// ascending and no step needs a direction.
template <int kRun, class Word, int kItems>
__device__ __forceinline__ void sort_items(Word (&items)[kItems]) {
  if constexpr (kRun > 1) {
    sort_items<kRun / 2>(items);
    unrolled<kItems>([&](int i) {
      if ((i & kRun / 2) == 0) put_in_order(items[i], items[i ^ (kRun - 1)]);
    });
    merge_items<kRun / 4>(items);
  }
}

template <class Word, int kItems>
__device__ __forceinline__ void sort_lanes(Word (&items)[kItems], int lanes) {
  const auto kept = [](Word mine, Word other, int distance) {
    return (threadIdx.x & distance) == 0 ? min(mine, other) : max(mine, other);
  };
  sort_items<kItems>(items);
  for (int run = 2; run <= lanes; run *= 2) {
    unrolled<kItems / 2>([&](int i) {
      Word& mirror = items[kItems - 1 - i];
      const Word for_mirror = shuffle_xor(items[i], run - 1);
      items[i] = kept(items[i], shuffle_xor(mirror, run - 1), run / 2);
      mirror = kept(mirror, for_mirror, run / 2);
    });
    for (int distance = run / 4; distance > 0; distance /= 2) {
      unrolled<kItems>(
          [&](int i) { items[i] = kept(items[i], shuffle_xor(items[i], distance), distance); });
    }
    merge_items<kItems / 2>(items);
  }
}

/// The threads along x share a row.
template <class T, int kItems>
__global__ void __launch_bounds__(kThreads)
    warp_sort_kernel(const __grid_constant__ SortOperands<T> io, int64_t rows,
                     int kept_reciprocal) {
  using Word = typename Entry<T>::Word;
  __shared__ Word staged[kThreads][kItems + 1];
  const int lanes = blockDim.x;
  const auto width = static_cast<int>(io.width);
  const int64_t first_row = int64_t{blockIdx.x} * blockDim.y;
  const int64_t row = min(first_row + threadIdx.y, rows - 1);
  Word items[kItems];
  wait_for_earlier_kernels(io);
  unrolled<kItems>([&](int i) {
    const int column = i * lanes + static_cast<int>(threadIdx.x);
    const Word entry = Entry<T>::of(io.key(row, min(column, width - 1)), column);
    items[i] = column < width ? entry : ~Word{0};
  });
  sort_lanes(items, lanes);

  // The block's results are one stretch of the outputs, which it writes in order.
  const int thread = static_cast<int>(threadIdx.y * lanes + threadIdx.x);
  unrolled<kItems>([&](int i) { staged[thread][i] = items[i]; });
  __syncthreads();
  const auto kept = static_cast<int>(io.kept);
  const auto count = static_cast<int>(min(int64_t{blockDim.y}, rows - first_row)) * kept;
  for (int i = thread; i < count; i += kThreads) {
    const int team = i * kept_reciprocal >> 23;
    const auto place = static_cast<unsigned>(i - team * kept);
    const Word entry = staged[team * lanes + place / kItems][place % kItems];
    io.write(first_row, i, Entry<T>::key(entry), Entry<T>::column(entry));
  }
}

template <class T, int kItems>
void launch_warp_sort(const Sorting& sorting, const Call& call) {
  const auto lanes =
      static_cast<unsigned>(std::bit_ceil<uint64_t>(ceil_div(sorting.width, kItems)));
  const dim3 threads(lanes, kThreads / lanes);
  // Multiplying by this divides exactly, for the few thousand results of a block.
  const auto kept_reciprocal = static_cast<int>(ceil_div(int64_t{1} << 23, sorting.kept));
  launch(warp_sort_kernel<T, kItems>, {ceil_div(sorting.rows, threads.y), threads}, call.context,
         SortOperands<T>(sorting, call), sorting.rows, kept_reciprocal);
}

}  // namespace

void sort_in_warps(const Sorting& sorting, const Call& call) {
  // More items for each thread need fewer shuffles, and fewer items end sooner.
  const bool is_small = sorting.rows <= int64_t{16} * current_gpu().sms;
  with_float_type(sorting.dtype, [&]<class T>(T) {
    if (sorting.width <= (is_small ? 64 : 4)) return launch_warp_sort<T, 2>(sorting, call);
    sorting.width <= 256 ? launch_warp_sort<T, 8>(sorting, call)
                         : launch_warp_sort<T, 32>(sorting, call);
  });
}

}  // namespace warpgauge::op
