#pragma once

namespace warpgauge {

/// What was wrong in one tensor. The integer types are those of CUDA's atomics.
struct Findings {
  static constexpr unsigned long long kNone = ~0ULL;

  unsigned long long first_bad = kNone;
  unsigned long long last_bad = 0;
  unsigned long long first_column = kNone;  ///< In the last dimension.
  unsigned long long last_column = 0;
  unsigned long long count = 0;
  unsigned long long zeros = 0;  ///< Of the wrong elements, those that are 0.
  unsigned long long nans = 0;
  unsigned long long max_error_bits = 0;  ///< Of a double: positive ones order as their bits do.
  double expected = 0;                    ///< At `first_bad`.
  double found = 0;
};

}  // namespace warpgauge
