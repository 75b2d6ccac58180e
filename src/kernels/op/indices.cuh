#pragma once

// Row numbers that come from a tensor, and so cannot be trusted.

#include <algorithm>
#include <cstdint>

#include "kernels/op/operator.hpp"

namespace warpgauge::op {

struct Indices {
  static constexpr int64_t kBad = -1;

  const int64_t* ids;
  int64_t limit;
  int32_t* bad_index;  ///< As in LaunchContext.

  /// One of `ids`, or kBad if it is out of range. With kWraps, a negative one counts from the end.
  template <bool kWraps = false>
  [[nodiscard]] __device__ int64_t checked(int64_t id) const {
    if (kWraps && id < 0) id += limit;
    return static_cast<uint64_t>(id) < static_cast<uint64_t>(limit) ? id : kBad;
  }

  /// Whether `id`, which checked() gave, may be used. If not, it reports the error. Call it when
  /// storing: a branch between the loads would keep them from being in flight together.
  [[nodiscard]] __device__ bool accept(int64_t id) const {
    if (id != kBad) return true;
    if (bad_index == nullptr) __trap();
    *bad_index = 1;
    return false;
  }
};

/// The row to load for an id that may be bad. What is loaded for a bad one is not used.
__device__ inline int64_t or_first(int64_t id) { return max(id, int64_t{0}); }

inline Fill distinct_below(int64_t limit) { return {.kind = Fill::Kind::distinct, .limit = limit}; }

/// The parameter that gives a table's rows. There must be some, unless none is looked up.
inline int64_t table_rows(const Params& params, const std::string& name, int64_t lookups) {
  return integer_within(params, name, lookups > 0 ? 1 : 0);
}

/// Gives a common shape a table of about a gigabyte, or of as many rows as it looks up.
inline Params with_table(const Shape& shape, int64_t lookups) {
  const int64_t width = element_count(shape) / lookups;
  const int64_t rows =
      std::min(kReferenceVocabulary, kReferenceVocabulary * kReferenceWidth / width);
  return {{"shape", shape}, {"vocab", std::max(rows, lookups)}};
}

}  // namespace warpgauge::op
