// Each element becomes one 64-bit word of row, key and column. Sorting the words by row and key
// then sorts every row of a batch at once, however few or many they are.

#include <algorithm>
#include <bit>
#include <cub/device/device_radix_sort.cuh>

#include "core/numbers.hpp"
#include "gpu/device/divisor.cuh"
#include "gpu/device/launch.cuh"
#include "kernels/op/select/entries.cuh"

namespace warpgauge::op {
namespace {

constexpr int64_t kAlignment = 256;

int bits_for(int64_t count) {
  return static_cast<int>(std::bit_width(static_cast<uint64_t>(count - 1)));
}

int64_t rows_per_batch(const Sorting& sorting) {
  // A row this wide fills the card alone, and then needs no pass over row numbers.
  constexpr int64_t kWideRow = int64_t{1} << 21;
  constexpr int64_t kBatchElements = int64_t{1} << 26;
  if (sorting.width >= kWideRow) return 1;
  // The numbers of 256 rows take one pass.
  const int64_t rows = std::min(sorting.rows, kBatchElements / sorting.width);
  return sorting.width >= (1 << 15) ? std::min<int64_t>(rows, 256) : rows;
}

int64_t words_bytes(const Sorting& sorting) {
  return round_up(checked_mul(rows_per_batch(sorting) * sorting.width, sizeof(uint64_t)),
                  kAlignment);
}

/// CUB gives the true figure only where there is a GPU. It checks that this is enough.
int64_t scratch_bytes(const Sorting& sorting) { return words_bytes(sorting) / 8 + 2 * kMiB; }

struct Batch {
  int64_t first_row;
  int64_t count;
  Divisor per_row;
  int column_bits;
};

template <class T>
__global__ void pack_kernel(const SortOperands<T> io, const Batch batch, uint64_t* words) {
  wait_for_earlier_kernels();
#pragma unroll 4
  for (int64_t i = thread_in_grid(); i < batch.count; i += threads_in_grid()) {
    const auto [row, column] = batch.per_row.divide(i);
    const uint64_t row_and_key =
        static_cast<uint64_t>(row) << Order<T>::kBits | io.key(batch.first_row + row, column);
    words[i] = row_and_key << batch.column_bits | column;
  }
}

template <class T>
__global__ void unpack_kernel(const SortOperands<T> io, const Batch batch, const uint64_t* words) {
  wait_for_earlier_kernels();
#pragma unroll 4
  for (int64_t i = thread_in_grid(); i < batch.count; i += threads_in_grid()) {
    const auto [row, place] = batch.per_row.divide(i);
    const uint64_t word = words[row * io.width + place];
    io.write(batch.first_row + row, place, word >> batch.column_bits & Order<T>::kAll,
             static_cast<int64_t>(word & ((uint64_t{1} << batch.column_bits) - 1)));
  }
}

template <class T>
void sort_batches(const Sorting& sorting, const Call& call) {
  const SortOperands<T> io(sorting, call);
  const int column_bits = bits_for(sorting.width);
  if (column_bits + Order<T>::kBits > 64)
    throw unsupported_error("a row of fp32 has at most 2^32 elements");
  auto* workspace = static_cast<std::byte*>(call.context.workspace);
  const int64_t half_bytes = words_bytes(sorting);
  for (int64_t first_row = 0; first_row < sorting.rows; first_row += rows_per_batch(sorting)) {
    const int64_t rows = std::min(rows_per_batch(sorting), sorting.rows - first_row);
    const Batch all{first_row, rows * sorting.width, Divisor(sorting.width), column_bits};
    const Batch kept{first_row, rows * sorting.kept, Divisor(sorting.kept), column_bits};
    cub::DoubleBuffer<uint64_t> words(reinterpret_cast<uint64_t*>(workspace),
                                      reinterpret_cast<uint64_t*>(workspace + half_bytes));
    auto size_bytes = static_cast<size_t>(scratch_bytes(sorting));
    launch(pack_kernel<T>, striding_grid(all.count), call.context, io, all, words.Current());
    check(cub::DeviceRadixSort::SortKeys(
              workspace + 2 * half_bytes, size_bytes, words, all.count, column_bits,
              column_bits + Order<T>::kBits + bits_for(rows), call.context.stream),
          "sorting");
    launch(unpack_kernel<T>, striding_grid(kept.count), call.context, io, kept, words.Current());
  }
}

}  // namespace

void sort_on_device(const Sorting& sorting, const Call& call) {
  with_float_type(sorting.dtype, [&]<class T>(T) { sort_batches<T>(sorting, call); });
}

int64_t device_sort_workspace_bytes(const Sorting& sorting) {
  return checked_add(checked_mul(2, words_bytes(sorting)), scratch_bytes(sorting));
}

}  // namespace warpgauge::op
