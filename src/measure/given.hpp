#pragma once

// References for a case whose values come from a user, in device memory.

#include <vector>

#include "measure/problem.hpp"

namespace warpgauge {

struct GivenOutput {
  Tensor values;     ///< Contiguous, of any type. Without data, the output is not examined.
  double scale = 0;  ///< The least magnitude that a relative tolerance is taken of.
};

Reference given_reference(const std::vector<GivenOutput>& outputs);

/// Roughly the root mean square, of the values other than 0. Those that stand far above the rest,
/// as a mask's -1e9 does, are left out. It waits for the stream.
double typical_size(const Tensor& values, cudaStream_t stream);

}  // namespace warpgauge
