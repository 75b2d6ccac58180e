#pragma once

#include <cstdint>

#include "kernels/ternary/suite.hpp"

namespace warpgauge::ternary {

/// A ~ U diag(S) V', from a random subspace of `columns` that is multiplied `steps` times by A A'.
struct Svd {
  static constexpr int kMostColumns = 64;

  bool is_packed;
  int rows;
  int width;
  int rank;
  int columns;
  int steps;

  [[nodiscard]] constexpr int shorter() const { return rows < width ? rows : width; }
  [[nodiscard]] constexpr int longer() const { return rows < width ? width : rows; }
  /// Between the rows of a basis, which zeros fill up to whole warps.
  [[nodiscard]] constexpr int stride() const { return (columns + 31) / 32 * 32; }
};

Kernel subspace_iteration(const Svd& svd, Tier tier);

/// y = A x, or A' x, for bases x and y.
void multiply(const Svd& svd, Tier tier, bool transposed, const float* x, float* y,
              const Call& call);

}  // namespace warpgauge::ternary
