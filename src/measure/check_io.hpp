#pragma once

// What passes between the checker and a reference. reference.cuh has the functions over it.

#include <cstdint>

#include "measure/problem.hpp"
#include "measure/source.hpp"
#include "measure/tolerance.hpp"

namespace warpgauge {

/// What was wrong in one tensor. The integer types are those of CUDA's atomics.
struct Findings {
  static constexpr unsigned long long kNone = ~0ULL;

  unsigned long long first_bad = kNone;
  unsigned long long max_error_bits = 0;  ///< Of a double: positive ones order as their bits do.
  /// At `first_bad`. They are right after a second pass, once that index has settled.
  double expected = 0;
  double found = 0;
};

/// An output under examination.
struct Sink {
  const void* data = nullptr;
  DType dtype = DType::fp32;
  Tolerance tolerance;
  Findings* findings = nullptr;
};

struct CheckIo {
  /// Threads of a grid that share a row merge their values here.
  static constexpr int kScratchValues = 1024;

  Source sources[kMaxInputs];
  const void* inputs[kMaxInputs] = {};
  Sink sinks[kMaxOutputs];
  double* scratch = nullptr;
};

}  // namespace warpgauge
