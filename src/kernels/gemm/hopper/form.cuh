#pragma once

// What the parts of the kernel share: its form, its operands, and its ring in shared memory.
// A is the operand that has a tile's 128 rows, and B the one that has its columns. Those are the
// tokens and the weights, except that 4-bit weights are A: only A can come from registers.

#include "gpu/device/box_writer.cuh"
#include "gpu/device/pipeline.cuh"
#include "kernels/gemm/hopper/plan.hpp"

namespace warpgauge::gemm::hopper {

constexpr int kGroups = kTileRows / wgmma::kRows;
constexpr int kWarps = kTileRows / kWarpRows;
constexpr int kRowBytes = wgmma::kSwizzleBytes;  ///< Along K, in a stage.
constexpr int kBoxBytes = wgmma::kRows * kRowBytes;
constexpr int kMostStages = 12;

/// A stage of 4-bit weights is a tile's 128 rows by 128 of K. Each of its up to four groups then
/// has a word for each row, with the scale and the zero point.
constexpr int kPackedDepth = 128;
constexpr int kPackedBytes = kTileRows * kPackedDepth / 2;
constexpr int kPackedGroupBytes = kTileRows * 4;

enum class Orientation {
  along_k,  ///< The rows of both operands run along K.
  a_along_m,
  b_along_n,
  both_across,
};

/// What is fixed when the kernel is compiled.
template <class T, int kTileColumns, Math kHow = Math::direct,
          Orientation kWay = Orientation::along_k>
struct Form {
  using In = T;
  using Out = std::conditional_t<sizeof(T) == 2, T, __nv_bfloat16>;
  static constexpr int kColumns = kTileColumns;
  static constexpr Math kMath = kHow;
  static constexpr bool kAAlongM =
      kWay == Orientation::a_along_m || kWay == Orientation::both_across;
  static constexpr bool kBAlongN =
      kWay == Orientation::b_along_n || kWay == Orientation::both_across;

  static constexpr bool kUnpacks = kMath == Math::unpacked;
  static constexpr int kDepth =
      kUnpacks ? kPackedDepth : kRowBytes / sizeof(T);  ///< Of K, in a stage.
  static constexpr int kABytes =
      kUnpacks ? kPackedBytes + 4 * kPackedGroupBytes : kTileRows * kRowBytes;
  static constexpr int kStageBytes = kABytes + sizeof(T) * kColumns * kDepth;

  static constexpr int kMostOnSm = most_blocks_per_sm(kMath, kColumns);
  /// A block that has an SM to itself has a whole group of warps as producers, whose registers the
  /// consumers take.
  static constexpr bool kIsSmall = kMostOnSm > 1;
  static constexpr int kThreads = (kWarps + (kIsSmall ? 1 : 4)) * kWarpSize;
  /// At a stage's barrier: the threads for A and B, and the lanes that copy scales.
  static constexpr int kArrivals = kUnpacks ? 1 : kMath == Math::scaled ? 2 + kWarpSize : 2;
};

/// Of one step, where Math is scaled.
struct StepScales {
  float tokens[kTileRows];
  float weights[4];  ///< For each 64 columns.
};

/// The stages follow it.
template <class F>
struct alignas(wgmma::kAtomBytes) Shared {
  static constexpr int kRoomBytes = F::kUnpacks ? 220 << 10 : 192 << 10;
  static constexpr int kStages = std::min(kRoomBytes / F::kStageBytes, kMostStages);

  std::byte out[kWarps][!F::kUnpacks        ? 2 * kWarpBoxBytes
                        : F::kColumns == 16 ? kWarpSize * sizeof(float4)
                                            : 16];
  StepScales scales[F::kMath == Math::scaled ? kStages : 1];
  PipelineBarriers<kMostStages> barriers;
  uint64_t has_splits[kWarps];  ///< Barriers.
};

/// A matrix of scales, with one for each step along a row.
struct Scales {
  const float* data;
  int rows;  ///< In each matrix.
};

struct Boxes {
  int count;  ///< In a stage.
  /// A box of tokens may be short. The tile's other rows keep whatever shared memory holds, which
  /// reaches only results that are not stored. TMA takes as long over zeros as over a real row.
  int bytes;
  int gap;  ///< In rows, from one box to the next.
  /// L2 then drops it first. A hint keeps the SMs' requests for one line from being merged, which
  /// costs 40% where many read the same.
  bool is_read_once;
};

struct Operands {
  CUtensorMap a_map;
  CUtensorMap b_map;
  Boxes a;
  Boxes b;
  int steps;
  unsigned stages;
  Scales token_scales;
  Scales weight_scales;
  const std::byte* packed;  ///< In place of A: [tiles down, steps, packed_bytes].
  int packed_bytes;
};

/// A tile, or a part of its K. With no steps, a block has no more work.
struct Work {
  int row;
  int column;
  int rows;    ///< That A has from `row`. It may be more than a tile's, or none.
  int matrix;  ///< Of A and C.
  int b_matrix;
  int first_step;
  int steps;
  int columns;  ///< Of a grouped GEMM's tile of C^T: those that are its expert's.
};

/// A block's place in its cluster. Those of a pair are neighbours.
struct Rank {
  Pairing pairing = Pairing::none;
  int in_pair = 0;
  int split = 0;

  [[nodiscard]] __device__ int pair() const { return pairing == Pairing::none ? 1 : 2; }
  [[nodiscard]] __device__ int first_of_pair() const { return split * pair(); }
};

/// One thread's place in the ring. A stage holds A, and then B.
template <class F>
struct Ring : Pipeline<kMostStages> {
  Shared<F>& shared;
  uint32_t stages;
  Rank rank;

  __device__ Ring(Shared<F>& memory, uint32_t count, Rank own)
      : Pipeline{memory.barriers}, shared(memory), stages(count), rank(own) {}

  [[nodiscard]] __device__ std::byte* memory() const {
    return reinterpret_cast<std::byte*>(&shared + 1);
  }
  [[nodiscard]] __device__ uint32_t a() const {
    return shared_address(memory()) + stage * F::kStageBytes;
  }
  [[nodiscard]] __device__ uint32_t b() const { return a() + F::kABytes; }
  [[nodiscard]] __device__ StepScales& scales() const { return shared.scales[stage]; }

  __device__ void advance() { Pipeline::advance(stages); }

  /// Of a stage. Every thread reads scales, and racecheck cannot follow one lane that arrives for
  /// all.
  [[nodiscard]] __device__ int releases() const {
    return kWarps * (rank.pair() + (F::kMath == Math::scaled ? kWarpSize - 1 : 0));
  }

  /// A stage is free when the warps of both blocks have left it, since each block fills both.
  __device__ void release(Barrier empty) const {
    const int lane = static_cast<int>(threadIdx.x % kWarpSize);
    if (F::kUnpacks) {
      if (lane == 0) empty.arrive();
    } else if (F::kMath == Math::scaled) {
      empty.arrive();
      if (lane == 0 && rank.pair() > 1)
        empty.arrive_in_block(rank.first_of_pair() + 1 - rank.in_pair);
    } else if (lane < rank.pair()) {
      empty.arrive_in_block(rank.first_of_pair() + lane);
    }
  }
};

}  // namespace warpgauge::gemm::hopper
