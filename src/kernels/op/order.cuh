#pragma once

// Unsigned keys that order as the values do, with NaN of either sign greatest. No value has the key
// 0, so that can stand for none.

#include <cmath>
#include <cstdint>

#include "gpu/device/pack.cuh"

namespace warpgauge::op {

template <class T>
struct Order {
  static constexpr int kBits = 8 * sizeof(T);
  static constexpr uint32_t kSign = 1U << (kBits - 1);
  static constexpr uint32_t kAll = kSign | (kSign - 1);
  static constexpr uint32_t kInfinity =
      std::is_same_v<T, __half> ? 0x7c00 : 0x7f800000U >> (32 - kBits);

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

/// Here -0 and +0 are equal. The addition makes them so, and makes any NaN the largest one.
__device__ inline uint32_t key_of(float value) {
  const int32_t bits = __float_as_int(value + 0.0F);
  return bits ^ (bits >> 31 | Order<float>::kSign);
}

/// Whether one instruction compares both halves of a word of the pack.
template <class T, int N>
constexpr bool kComparesPairs =
#if __CUDA_ARCH__ >= 800
    sizeof(T) == 2 && N > 1;
#else
    false;
#endif

template <class T>
using PairOf = std::conditional_t<std::is_same_v<T, __half>, __half2, __nv_bfloat162>;

template <class T, int N>
__device__ __forceinline__ PairOf<T> pair_at(const Pack<T, N>& pack, int word) {
  using Raw = std::conditional_t<std::is_same_v<T, __half>, __half2_raw, __nv_bfloat162_raw>;
  return cuda::std::bit_cast<Raw>(pack.words[word]);
}

/// The largest element, in both halves.
template <class T, int N>
__device__ __forceinline__ PairOf<T> largest_pair(const Pack<T, N>& pack) {
  const auto pair = fold_pairs<N / 2>([&](int w) { return pair_at(pack, w); },
                                      [](PairOf<T> a, PairOf<T> b) { return __hmax2_nan(a, b); });
  return __hmax2_nan(pair, __lowhigh2highlow(pair));
}

/// NaN if any element is.
template <class T, int N>
__device__ __forceinline__ float largest_in(const Pack<T, N>& pack) {
  if constexpr (kComparesPairs<T, N>) {
    return __low2float(largest_pair(pack));
  } else {
    return fold_pairs<N>([&](int i) { return pack[i]; },
                         [](float a, float b) { return max_or_nan(a, b); });
  }
}

/// The first place of largest_in(pack).
template <class T, int N>
__device__ __forceinline__ unsigned place_of_largest(const Pack<T, N>& pack) {
  if constexpr (kComparesPairs<T, N>) {
    const PairOf<T> largest = largest_pair(pack);
    // Element i sets bit N - 1 - i of its half. A NaN is the one value that differs from itself.
    uint32_t found = 0;
    unrolled<N / 2>([&](int w) {
      const PairOf<T> pair = pair_at(pack, w);
      found |= (__heq2_mask(pair, largest) | __hneu2_mask(pair, pair)) & 0x10002U
                                                                             << (N - 2 - 2 * w);
    });
    return __clz(static_cast<int>(found | found << 16U)) - (16 - N);
  } else {
    const float largest = largest_in(pack);
    int first = N - 1;
    unrolled<N - 1>([&](int step) {
      const int i = N - 2 - step;
      if (pack[i] == largest || isnan(pack[i])) first = i;
    });
    return first;
  }
}

/// For references: whether `a` sorts before `b`.
WG_HOST_DEVICE inline bool is_below(double a, double b) {
  return a < b || (std::isnan(b) && !std::isnan(a));
}

}  // namespace warpgauge::op
