#pragma once

#include <cstdint>

#include "kernels/ternary/suite.hpp"

namespace warpgauge::ternary {

enum class Vectors { dense, fp16, packed };

/// The k rows of a corpus with the largest cosines, for each query. A vector of zeros has a cosine
/// of 0 with all others.
struct Search {
  static constexpr int kMostK = 32;

  Vectors data;
  int rows;
  int width;
  int queries;
  int k;

  /// Of 16 bytes, in a vector.
  [[nodiscard]] constexpr int chunks() const {
    return width / (data == Vectors::packed ? kPackedVector : data == Vectors::fp16 ? 8 : 4);
  }
};

Kernel naive_search(const Search& search);
Kernel fused_search(const Search& search, Tier tier);

}  // namespace warpgauge::ternary
