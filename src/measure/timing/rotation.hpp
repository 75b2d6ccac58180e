#pragma once

#include <cstdint>

#include "measure/spec/problem.hpp"
#include "measure/spec/settings.hpp"

namespace warpgauge {

/// A sample is `calls` calls in a row. Call i uses set i modulo `sets` of the buffers.
struct Rotation {
  int64_t sets = 1;
  int64_t calls = 1;

  /// With the most calls, up to these, that make `total_calls` a whole number of samples.
  [[nodiscard]] Rotation dividing(int64_t total_calls) const;

  /// With no more calls than these, and no set that they leave unused.
  [[nodiscard]] Rotation at_most(int64_t most_calls) const;

  bool operator==(const Rotation&) const = default;
};

/// `spare_bytes` is the memory that the sets may take. One set is planned even if it takes more.
Rotation plan_rotation(const Problem& problem, Timing timing, int64_t l2_bytes,
                       int64_t spare_bytes);

/// For a user's code, whose work may depend on its data, or touch a small part of a large tensor.
/// No call of a sample meets what another has written in place, or left in the cache.
Rotation plan_users_rotation(const Problem& problem, Timing timing, int64_t l2_bytes,
                             int64_t spare_bytes);

}  // namespace warpgauge
