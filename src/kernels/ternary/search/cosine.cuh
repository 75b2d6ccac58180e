#pragma once

// A cosine, an element at a time.

#include <cmath>

#include "kernels/ternary/packed.cuh"
#include "kernels/ternary/search/search.hpp"

namespace warpgauge::ternary {

WG_HOST_DEVICE inline float component(Vectors data, const void* vectors, int64_t i) {
  if (data == Vectors::packed)
    return static_cast<float>(trit_at(static_cast<const uint32_t*>(vectors), i));
  return data == Vectors::fp16 ? __half2float(static_cast<const __half*>(vectors)[i])
                               : static_cast<const float*>(vectors)[i];
}

template <class Real>
WG_HOST_DEVICE Real cosine(const Search& search, const void* corpus, int64_t row,
                           const void* queries, int64_t query) {
  Real dot = 0;
  Real row_squares = 0;
  Real query_squares = 0;
  for (int i = 0; i < search.width; ++i) {
    const Real a = component(search.data, corpus, row * search.width + i);
    const Real b = component(search.data, queries, query * search.width + i);
    dot += a * b;
    row_squares += a * a;
    query_squares += b * b;
  }
  return dot == 0 ? 0 : dot / sqrt(row_squares * query_squares);
}

}  // namespace warpgauge::ternary
