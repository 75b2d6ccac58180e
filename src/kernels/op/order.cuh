#pragma once

// Unsigned keys that order as the values do, with NaN of either sign greatest. No value has the key
// 0, so that can stand for none.

#include <cmath>
#include <cstdint>

#include "gpu/pack.cuh"

namespace warpgauge::op {

template <class T>
struct Order {
  static constexpr int kBits = 8 * sizeof(T);
  static constexpr uint32_t kSign = 1U << (kBits - 1);
  static constexpr uint32_t kAll = kSign | (kSign - 1);
  static constexpr uint32_t kInfinity = std::is_same_v<T, __half> ? 0x7c00
                                                                  : 0x7f800000U >> (32 - kBits);

  __device__ static uint32_t key_of_bits(uint32_t bits) {
    if ((bits & ~kSign) > kInfinity) return kAll;
    return bits ^ ((bits & kSign) != 0 ? kAll : kSign);
  }

  __device__ static uint32_t key_at(const T* place) {
    return key_of_bits(load_pack<1>(place).words[0]);
  }

  __device__ static void store(T* place, uint32_t key, bool wanted) {
    using One = Pack<T, 1>;
    store_pack(place,
               One{{static_cast<typename One::Word>(key ^ ((key & kSign) != 0 ? kSign : kAll))}},
               wanted);
  }
};

/// Here -0 and +0 are equal.
__device__ inline uint32_t key_of(float value) {
  return Order<float>::key_of_bits(__float_as_uint(value + 0.0F));
}

/// NaN if any element is.
template <class T, int N>
__device__ __forceinline__ float largest_in(const Pack<T, N>& pack) {
  return fold_pairs<N>([&](int i) { return pack[i]; },
                       [](float a, float b) { return max_or_nan(a, b); });
}

/// For references: whether `a` sorts before `b`.
WG_HOST_DEVICE inline bool is_below(double a, double b) {
  return a < b || (std::isnan(b) && !std::isnan(a));
}

}  // namespace warpgauge::op
