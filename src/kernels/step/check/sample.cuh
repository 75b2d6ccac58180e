#pragma once

#include "measure/check/reference.cuh"

namespace warpgauge::step::noise {

/// The rows of a step that are worked out together.
struct Sample {
  int64_t count;
  int64_t first = 0;  ///< Unless they are drawn, they are evenly spaced from here.
  int64_t step = 1;
  bool is_drawn = false;
  int64_t batch = 0;
  int64_t tokens = 0;  ///< The rows of a sequence.
  int64_t layer = 0;

  /// Drawn rows differ by layer and by the draw of the inputs. They are the ends of a sequence, the
  /// last row of all, both sides of edges between tiles of 16 to 256 rows, and then any.
  [[nodiscard]] WG_HOST_DEVICE int64_t row(const Io& io, int64_t n) const {
    if (!is_drawn) return first + n * step;
    const uint64_t key = random_bits(io.generator(0).key, layer + 1);
    const int64_t start = static_cast<int64_t>(key % batch) * tokens;
    const int64_t rows = batch * tokens;
    if (n < 2) return start + n * (tokens - 1);
    if (n == 2 && batch > 1) return rows - 1;
    if (n < 4 || n >= count / 4 * 2 + 2) return static_cast<int64_t>(random_bits(key, n) % rows);
    // Attention's tiles count from the start of a sequence, and a GEMM's from the first row.
    const bool is_in_sequence = n / 2 % 2 == 0 && tokens > 1;
    const uint64_t bits = random_bits(key, n / 2 * 2);
    const int64_t tile = int64_t{16} << bits % 5;
    const auto anywhere = static_cast<int64_t>((bits >> 8U) % (is_in_sequence ? tokens : rows));
    const int64_t edge = (is_in_sequence ? start : 0) + anywhere / tile * tile;
    return edge > 0 ? edge - n % 2 : n % 2 * anywhere;
  }
};

}  // namespace warpgauge::step::noise
