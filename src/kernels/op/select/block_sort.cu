#include <algorithm>
#include <cub/block/block_radix_sort.cuh>

#include "gpu/device/launch.cuh"
#include "kernels/op/select/entries.cuh"

namespace warpgauge::op {
namespace {

/// A 16-bit key carries its column in the same word, and only the key's bits are sorted. With many
/// items for each thread, fewer passes over more counters pay, if the counters stay out of
/// registers.
template <class T, int kThreads, int kItems>
using BlockSort = cub::BlockRadixSort<uint32_t, kThreads, kItems,
                                      std::conditional_t<sizeof(T) == 2, cub::NullType, uint32_t>,
                                      (kItems > 16 ? 6 : 4), (kItems <= 16)>;

/// The threads that should fit on an SM. Left alone, the compiler takes too many registers for
/// that.
template <class T, int kItems>
constexpr int kResidentThreads = (kItems > 16 ? 640 : 1024) * (sizeof(T) == 2 ? 5 : 3) / 5;

template <class T, int kThreads, int kItems>
__global__ void __launch_bounds__(kThreads, std::max(1, kResidentThreads<T, kItems> / kThreads))
    block_sort_kernel(const __grid_constant__ SortOperands<T> io) {
  using Sort = BlockSort<T, kThreads, kItems>;
  extern __shared__ uint4 storage[];
  Sort sort(*reinterpret_cast<typename Sort::TempStorage*>(storage));
  const auto thread = static_cast<int>(threadIdx.x);
  const SortOperands<T> mine = io.from(blockIdx.x, thread);
  const int to_read = static_cast<int>(io.width) - thread;
  const int to_write = static_cast<int>(io.kept) - thread;
  uint32_t keys[kItems];
  [[maybe_unused]] uint32_t columns[kItems];
  wait_for_earlier_kernels(io);
  unrolled<kItems>([&](int i) {
    keys[i] =
        i * kThreads < to_read ? load_pack<1>(mine.x.data + ptrdiff_t{i} * kThreads).words[0] : 0;
  });
  unrolled<kItems>([&](int i) {
    // Padding alone has the largest key: a NaN's is lowered by one, and is still a NaN's.
    const uint32_t key = min(Order<T>::key_of_bits(keys[i]) ^ io.inversion, Order<T>::kAll - 1);
    keys[i] = i * kThreads < to_read ? key : Order<T>::kAll;
    columns[i] = i * kThreads + thread;
    if constexpr (sizeof(T) == 2) keys[i] = Entry<T>::of(keys[i], columns[i]);
  });
  if constexpr (sizeof(T) == 2) {
    sort.SortBlockedToStriped(keys, Entry<T>::kShift);
  } else {
    sort.SortBlockedToStriped(keys, columns);
  }
  unrolled<kItems>([&](int i) {
    const uint32_t key = sizeof(T) == 2 ? keys[i] >> 16U : keys[i];
    mine.write(0, int64_t{i} * kThreads, key, sizeof(T) == 2 ? keys[i] & 0xffffU : columns[i],
               i * kThreads < to_write);
  });
}

template <class T, int kThreads, int kItems>
void launch_block_sort(const Sorting& sorting, const Call& call) {
  constexpr int kSharedBytes = sizeof(typename BlockSort<T, kThreads, kItems>::TempStorage);
  launch(block_sort_kernel<T, kThreads, kItems>, {sorting.rows, kThreads, 1, kSharedBytes},
         call.context, SortOperands<T>(sorting, call));
}

}  // namespace

void sort_in_blocks(const Sorting& sorting, const Call& call) {
  // With a block or two on each SM, more threads end sooner. With many, more items waste less.
  const bool is_small = sorting.rows <= int64_t{2} * current_gpu().sms;
  with_float_type(sorting.dtype, [&]<class T>(T) {
    const int64_t width = sorting.width;
    if (width <= 2048) return launch_block_sort<T, 128, 16>(sorting, call);
    if (width <= 4096 && is_small) return launch_block_sort<T, 256, 16>(sorting, call);
    if (width <= 4096) return launch_block_sort<T, 128, 32>(sorting, call);
    if (width <= 4480) return launch_block_sort<T, 128, 35>(sorting, call);
    if (width <= 5120) return launch_block_sort<T, 160, 32>(sorting, call);
    if (width <= 8192) return launch_block_sort<T, 256, 32>(sorting, call);
    launch_block_sort<T, 480, 32>(sorting, call);
  });
}

}  // namespace warpgauge::op
