#pragma once

// What the blocks of the persistent kernel are to do, and how they share out their memory.

#include <cstdint>
#include <vector>

#include "kernels/quant/ptx/layout.hpp"

namespace warpgauge::quant::ptx {

constexpr int kMultipliers = 16;  ///< Warps.
constexpr int kFinishers = 3;     ///< Likewise.
constexpr int kMostSlots = 12;
/// Between two vectors' partial sums, so that a warp's stores fall in different banks.
constexpr int kPartialStride = kStripRows + 4;

// Of a block of 32 activations.
constexpr int kCodePackets = 4;
constexpr int kBf16Packets = 8;
constexpr int kPacketBytes = 16;
constexpr int kWordBytes = 8;

enum class JobKind : uint8_t {
  product,
  finish_only,  ///< Its strips have no weights.
  own,          ///< The program has code for the fetcher and the multipliers.
};

/// Its strips go round the blocks. Those of a product start where the product before stopped.
struct alignas(16) Job {
  Format format = Format::f16;
  int32_t strips = 0;
  int32_t input = 0;  ///< Where its activations are, in packets.
  uint32_t tag = 0;   ///< That they have.
  uint16_t first_block = 0;
  JobKind kind = JobKind::product;
  uint8_t role = 0;   ///< This, `at` and `count` are for the program.
  int32_t units = 0;  ///< In a strip.
  int32_t at = 0;
  int32_t count = 0;
};

/// Strips whose partial sums are in shared memory at once. With one vector, each finisher has its
/// own.
constexpr int sum_buffers(int batch) { return batch == 1 ? kFinishers : 2; }

constexpr int partial_bytes(int batch) {
  return sum_buffers(batch) * kMultipliers * batch * kPartialStride * 4;
}

struct Schedule {
  int blocks = 0;
  int batch = 1;
  std::vector<Job> jobs;
  std::vector<SourceMatrix> matrices;  ///< Of the products, in their order.
  int64_t strips = 0;                  ///< Of the products.
  int64_t exchange_bytes = 0;  ///< Of the memory through which the blocks pass tagged values.

  /// Throws an unsupported error unless the matrix is whole tiles.
  void add_product(const Job& job, const SourceMatrix& matrix);

  /// A product of so many rows and columns, which the program takes from these matrices.
  void add_product(Job job, int64_t rows, int64_t width, std::span<const SourceMatrix> sources);

  /// Gives the offset in bytes of so much more of the exchange.
  int64_t reserve(int64_t size_bytes);

  [[nodiscard]] int64_t weight_bytes() const;

  /// Of shared memory, for the partial sums and the jobs. They follow the ring.
  [[nodiscard]] int other_bytes() const;

  /// Of the ring. Throws an unsupported error if there is no room for two.
  [[nodiscard]] int slots(int spare_shared_bytes) const;
};

}  // namespace warpgauge::quant::ptx
