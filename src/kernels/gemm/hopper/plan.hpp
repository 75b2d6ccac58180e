#pragma once

// The tuning policy of our GEMMs: how C is cut into tiles, and the order in which they are done.

#include <cuda_runtime_api.h>

#include <array>
#include <cstdint>
#include <vector>

#include "gpu/device/divisor.cuh"

namespace warpgauge::gemm::hopper {

constexpr int kTileRows = 128;
constexpr int kLargestCluster = 8;
/// That leave their accumulators in the workspace, which starts with a flag for each.
constexpr int kMostSlicedWarps = 4096;

/// How a stage is multiplied. multiply.cuh has each.
enum class Math {
  direct,
  promoted,  ///< fp8, whose partial sums are moved into fp32.
  scaled,    ///< The same, with the scales of their blocks.
  unpacked,  ///< 4-bit weights, which are widened in registers. Its tiles are of C^T.
};

/// Widening 4-bit weights takes many warps to hide its latency.
constexpr int most_blocks_per_sm(Math math, int tile_columns) {
  if (math != Math::unpacked || tile_columns > 64) return 1;
  return tile_columns == 16 ? 3 : 2;
}

/// Two blocks may each fetch half of an operand for both.
enum class Pairing { none, shares_a, shares_b };

/// Where a cluster's tile is, or its pair of tiles.
struct Place {
  int matrix;
  int row;
  int column;
};

struct Plan {
  int tile_columns = 256;
  Pairing pairing = Pairing::none;
  int splits = 1;  ///< The parts of K in a cluster, which are added up in shared memory.
  int slices = 1;  ///< The clusters that share K, which add up through the workspace.
  int blocks_per_sm = 1;
  int steps = 1;  ///< Stages along K. What lies past its end is read as 0.
  int down = 1;   ///< Places.
  int across = 1;
  int band = 1;  ///< The rows of places that are swept together.
  int places = 1;
  int blocks = 1;
  double time_us = 0;  ///< As estimated.

  [[nodiscard]] constexpr int pair() const { return pairing == Pairing::none ? 1 : 2; }
  [[nodiscard]] constexpr int cluster() const { return pair() * splits; }
  [[nodiscard]] constexpr int parts() const { return splits * slices; }
};

/// The order of a plan's places. Those that are at work together form a rough square, which reads
/// the least of A and B from DRAM. Each band starts at the end where the last one stopped, whose B
/// is still in L2.
class Sweep {
 public:
  explicit Sweep(const Plan& plan)
      : per_matrix_(int64_t{plan.down} * plan.across),
        per_band_(int64_t{plan.band} * plan.across),
        band_(plan.band),
        last_band_(plan.down % plan.band),
        whole_bands_(plan.down / plan.band),
        across_(plan.across) {}

  [[nodiscard]] __host__ __device__ Place place(uint32_t index) const {
    const auto [matrix, in_matrix] = per_matrix_.divide(index);
    const auto [band, in_band] = per_band_.divide(in_matrix);
    const auto [column, row] =
        band < whole_bands_ ? band_.divide(in_band) : last_band_.divide(in_band);
    return {static_cast<int>(matrix),
            static_cast<int>(band * static_cast<uint32_t>(band_.value()) + row),
            static_cast<int>(band % 2 == 0 ? column : across_ - 1 - column)};
  }

 private:
  Divisor per_matrix_;
  Divisor per_band_;
  Divisor band_;
  Divisor last_band_;
  uint32_t whole_bands_;
  uint32_t across_;
};

/// What a plan depends on.
struct Task {
  Math math = Math::direct;
  int64_t m = 1;
  int64_t n = 1;
  int64_t steps = 1;
  int64_t batch = 1;
  bool is_16_bit_nt = false;  ///< It has more forms than the other types and layouts.

  /// Each weight is read once. Beside a large C, dropping them from L2 first does not pay.
  [[nodiscard]] bool streams_weights() const { return m <= kTileRows && batch * m * n <= 1 << 22; }

  /// For the partial results of any of its plans.
  [[nodiscard]] int64_t workspace_bytes() const;
};

struct Card {
  int sms = 1;
  /// By the size of a cluster: how many fit at once, if each block takes a whole SM.
  std::array<int, kLargestCluster + 1> clusters{};
};

/// All that suit the task, from the one that should be fastest.
std::vector<Plan> plans_for(const Task& task, const Card& card);

}  // namespace warpgauge::gemm::hopper
