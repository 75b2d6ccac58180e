#pragma once

// How a prefill is cut into tiles, the order in which blocks take them, and what a tile's rows see.
//
// A tile's rows are some queries times some heads that share a KV head, with the heads innermost.
// So a short sequence fills more of a tile, and a causal tile has a narrower diagonal.

#include "gpu/device/bad_index.cuh"
#include "kernels/attention/softmax.cuh"

namespace warpgauge::attention {

struct Span {
  int first;
  int count;
};

struct Tile {
  Span queries;  ///< The whole sequence's. With none, there are no more tiles.
  Span keys;
  int query;  ///< The tile's first, within the sequence.
  int head;

  [[nodiscard]] __device__ bool exists() const { return queries.count > 0; }
  /// Of its first query, among the keys.
  [[nodiscard]] __device__ int position() const { return query + keys.count - queries.count; }
};

struct Tiling {
  const int32_t* query_starts;
  const int32_t* key_starts;
  int32_t* bad_index;
  int* taken;  ///< Counts tiles after each block's first. Null if there can be none.
  int batch;
  int total_queries;
  int total_keys;
  int group;      ///< Heads for each KV head.
  int head_bits;  ///< A tile has 2^this heads.
  int tile_queries;
  int head_tiles;  ///< Side by side.
  int section;     ///< The head tiles that are worked on together, whose keys stay in L2.
  int behind;      ///< How far a query sees.
  int ahead;

  /// The keys that any row of the tile sees.
  [[nodiscard]] __device__ Span keys_of(const Tile& tile) const {
    const int first = max(tile.position() - behind, 0);
    return {first, min(tile.position() + tile_queries + ahead, tile.keys.count) - first};
  }

  /// Hides what rows `row` and `row` + 8 do not see of a block of keys. Most blocks need nothing.
  template <int kCount>
  __device__ __forceinline__ void mask(float (&scores)[kCount], const Tile& tile, int row,
                                       int first_key) const {
    const int position = tile.position() - first_key;
    const int end = tile.keys.count - first_key;
    const auto at = [&](int lower) { return position + ((row + 8 * lower) >> head_bits); };
    if (min(position + ahead + 1, end) < 2 * kCount)
      hide<true>(scores, [&](int lower) { return min(at(lower) + ahead + 1, end); });
    if (position + tile_queries - 1 > behind)
      hide<false>(scores, [&](int lower) { return at(lower) - behind; });
  }
};

/// One thread of each block takes tiles from here until none is left. They go by sequence, then by
/// section, and then from the last queries, which have the most keys: the blocks end together on
/// short tiles.
class TileQueue {
 public:
  __device__ explicit TileQueue(const Tiling& tiling) : tiling_(tiling) {}

  __device__ Tile first() { return tile_at(static_cast<int>(blockIdx.x)); }

  __device__ Tile next() {
    if (tiling_.taken == nullptr) return tile_at(INT32_MAX);  // It still checks the offsets.
    return tile_at(static_cast<int>(gridDim.x) + atomicAdd(tiling_.taken, 1));
  }

 private:
  [[nodiscard]] __device__ Span span_in(const int32_t* starts, int total) const {
    const int first = starts[sequence_];
    const int end = starts[sequence_ + 1];
    if (0 <= first && first <= end && end <= total) return {first, end - first};
    report_bad_index(tiling_.bad_index);
    return {};
  }

  __device__ Tile tile_at(int index) {
    for (; sequence_ < tiling_.batch; ++sequence_) {
      const Span queries = span_in(tiling_.query_starts, tiling_.total_queries);
      const Span keys = span_in(tiling_.key_starts, tiling_.total_keys);
      const unsigned down =
          static_cast<unsigned>(queries.count + tiling_.tile_queries - 1) / tiling_.tile_queries;
      const unsigned within = index - tiles_before_;
      if (within < down * tiling_.head_tiles) {
        const unsigned left = within / (down * tiling_.section) * tiling_.section;
        const unsigned across = min(tiling_.section, tiling_.head_tiles - left);
        const unsigned place = within - left * down;
        return {queries, keys, static_cast<int>(down - 1 - place / across) * tiling_.tile_queries,
                static_cast<int>((left + place % across) << tiling_.head_bits)};
      }
      tiles_before_ += down * tiling_.head_tiles;
    }
    return {};
  }

  const Tiling& tiling_;
  int sequence_ = 0;
  unsigned tiles_before_ = 0;
};

struct TiledLaunch {
  Tiling tiling;
  int blocks;
};

/// For tiles of `tile_rows` on up to `most_blocks`. It queues the clearing of Tiling::taken.
TiledLaunch start_tiles(const Prefill& prefill, const Call& call, int tile_rows, int most_blocks);

}  // namespace warpgauge::attention
