#pragma once

#include "kernels/ternary/packed.cuh"
#include "kernels/ternary/svd/svd.hpp"

namespace warpgauge::ternary {

WG_HOST_DEVICE inline float entry(bool is_packed, const void* a, int64_t i) {
  return is_packed ? static_cast<float>(trit_at(static_cast<const uint32_t*>(a), i))
                   : static_cast<const float*>(a)[i];
}

/// Element `i` of A or A', whichever is taller, counted down its columns as LAPACK does.
WG_HOST_DEVICE inline float tall_entry(const Svd& svd, const void* a, int64_t i) {
  return entry(svd.is_packed, a,
               svd.rows < svd.width ? i : i % svd.rows * svd.width + i / svd.rows);
}

}  // namespace warpgauge::ternary
