#pragma once

// The tuning policy of the engines: which kernel takes a shape, and with what grid.

#include <cstdint>
#include <optional>

#include "kernels/op/engine/access.hpp"

namespace warpgauge::op {

/// What a plan depends on.
struct RowWork {
  int64_t rows = 0;
  int64_t width = 0;
  int per_vector = 1;               ///< Elements in 16 bytes.
  Access access = Access::aligned;  ///< The fastest that the operands allow.
  int sms = 1;
  int most_chunks = 1;  ///< That a thread has the registers for.
  int most_cluster = 1;
  bool stores = true;  ///< False for a reduction.
  /// It gains from more chunks for each thread: it looks its rows up, reads each many times, or has
  /// a costly merge.
  bool is_deep = false;
};

constexpr int kMostTileThreads = 512;
constexpr int kScalarTileChunks = 4;
constexpr int kWriteOnlyChunks = 4;
constexpr int kDeepTileChunks = 2;

/// Tiles of `threads` x `chunks` chunks, for an operator whose chunks are independent.
struct TilePlan {
  Access access = Access::aligned;
  int threads = 0;
  int chunks = 1;
  bool halves_vectors = false;  ///< Twice the threads each do half the arithmetic, and end sooner.
};

TilePlan plan_tiles(const RowWork& work, bool repeats_a_row = false);

/// For rotary embedding, where a row is a head and its width counts pairs.
struct RotationPlan {
  enum class Kind {
    vectors,       ///< A vector of pairs for each thread.
    two_pairs,     ///< For the latency of a small case.
    one_pair,      ///< The same, unaligned.
    across_heads,  ///< One pair in each of kSharingHeads heads.
  };

  Kind kind = Kind::vectors;
  int threads = 0;
};

constexpr int kSharingHeads = 8;

RotationPlan plan_rotary(const RowWork& work);

/// For contiguous tensors, as one row.
TilePlan plan_flat(const RowWork& work, bool reads);

constexpr int kMostRowThreads = 512;

constexpr int kLoopChunks = 4;
constexpr int kPartsPerThread = 8;

/// The rows that a team of a narrow plan takes, with this many elements of each for a thread.
constexpr int narrow_rows(int chunks) { return chunks == 1 ? 8 : 16 / chunks; }

/// For an operator that reduces each row.
struct RowPlan {
  enum class Kind {
    resident,  ///< A team of threads holds the row in registers.
    brief,     ///< The same, tuned for the latency of a small case.
    narrow,    ///< The same, for several short unaligned rows at once.
    looping,   ///< Blocks stream the row, and read it again if they store.
  };

  Kind kind = Kind::resident;
  Access access = Access::aligned;
  int chunks = 1;          ///< For each thread and row.
  int lanes = 1;           ///< Threads of a block that share a row.
  int rows_per_block = 1;  ///< Teams in a block.
  int blocks_per_row = 1;  ///< A cluster if resident.
};

RowPlan plan_rows(const RowWork& work);

constexpr int kStagedThreads = 128;
constexpr int kWidestStagedRow = 32;

/// For rows that lie back to back: a multiple of the threads, so that each tile starts on a vector.
/// None if plan_rows() does better.
std::optional<int> staged_tile_rows(const RowWork& work, bool has_one_sum);

/// The blocks that share a row in a looping plan. It does not depend on the card, so that the size
/// of the workspace does not either.
int looping_blocks_per_row(int64_t rows, int64_t width);

}  // namespace warpgauge::op
