#pragma once

// A few elements that move as one access, and stay packed in registers.

#include <cuda/std/bit>

#include <cstdint>
#include <type_traits>

#include "gpu/device/ptx.cuh"
#include "gpu/device/types.cuh"

namespace warpgauge {

/// The widest access that one thread can make.
constexpr int kVectorBytes = 16;

template <class T>
constexpr int kPerVector = kVectorBytes / sizeof(T);

/// Calls `action(i)` for i below kCount, unrolled, so that arrays indexed by i stay in registers.
template <int kCount, class Action>
__device__ __forceinline__ void unrolled(const Action& action) {
#pragma unroll
  for (int i = 0; i < kCount; ++i) action(i);
}

/// Combines `value(i)` for kCount values from i = kFirst, as a tree, which is shallower than a
/// chain.
template <int kCount, int kFirst = 0, class Value, class Combine>
__device__ __forceinline__ auto fold_pairs(const Value& value, const Combine& combine) {
  if constexpr (kCount == 1) {
    return value(kFirst);
  } else {
    return combine(fold_pairs<kCount / 2, kFirst>(value, combine),
                   fold_pairs<kCount - kCount / 2, kFirst + kCount / 2>(value, combine));
  }
}

/// Elements are kept in 32-bit words: an array of 16-bit values would take a register for each.
template <class T, int N>
struct alignas(sizeof(T) * N) Pack {
  static constexpr int kBytes = sizeof(T) * N;
  static_assert(kBytes <= kVectorBytes && (kBytes & (kBytes - 1)) == 0);
  using Word = std::conditional_t<(kBytes >= 4), uint32_t,
                                  std::conditional_t<kBytes == 2, uint16_t, uint8_t>>;
  static constexpr int kWords = kBytes / sizeof(Word);

  Word words[kWords];

  /// Element `i`: as a float if T is a floating-point type, or as a bool if it is bool.
  __device__ __forceinline__ auto operator[](int i) const {
    if constexpr (std::is_same_v<T, __half>) {
      const auto pair = cuda::std::bit_cast<__half2_raw>(uint32_t{words[i / 2]});
      return i % 2 == 0 ? __low2float(pair) : __high2float(pair);
    } else if constexpr (std::is_same_v<T, __nv_bfloat16>) {
      const uint32_t word = words[i / 2];
      return __uint_as_float(i % 2 == 0 ? word << 16U : word & 0xffff0000U);
    } else if constexpr (std::is_same_v<T, float>) {
      return __uint_as_float(words[i]);
    } else {
      static_assert(std::is_same_v<T, bool>);
      return (words[i / 4] & 0xffU << (i % 4 * 8)) != 0;
    }
  }
};

/// The pack whose element i is `value(i)`, rounded to T.
template <class T, int N, class Value>
__device__ __forceinline__ Pack<T, N> make_pack(const Value& value) {
  using Result = Pack<T, N>;
  Result pack{};
  if constexpr (std::is_same_v<T, bool>) {
    unrolled<N>([&](int i) { pack.words[i / 4] |= (value(i) ? 1U : 0U) << (i % 4 * 8); });
  } else if constexpr (sizeof(T) == 2) {
    // One instruction rounds two.
    unrolled<Result::kWords>([&](int w) {
      const float low = value(2 * w);
      const float high = N > 1 ? value(N > 1 ? 2 * w + 1 : 0) : 0.0F;
      if constexpr (std::is_same_v<T, __half>) {
        pack.words[w] = cuda::std::bit_cast<uint32_t>(__half2_raw(__floats2half2_rn(low, high)));
      } else {
        pack.words[w] =
            cuda::std::bit_cast<uint32_t>(__nv_bfloat162_raw(__floats2bfloat162_rn(low, high)));
      }
    });
  } else {
    unrolled<N>([&](int i) {
      const auto one = cuda::std::bit_cast<Pack<T, 1>>(static_cast<T>(value(i)));
      constexpr int kEach = Pack<T, 1>::kWords;
      unrolled<kEach>([&](int w) { pack.words[i * kEach + w] = one.words[w]; });
    });
  }
  return pack;
}

/// N copies of a 16-bit or 32-bit element, bit for bit.
template <int N, class T>
__device__ __forceinline__ Pack<T, N> splat(const Pack<T, 1>& one) {
  Pack<T, N> pack;
  unrolled<Pack<T, N>::kWords>(
      [&](int w) { pack.words[w] = one.words[0] * (sizeof(T) == 2 ? 0x10001U : 1U); });
  return pack;
}

/// The built-in type that the compiler moves in one instruction.
template <class P>
using BitsOf = std::conditional_t<P::kBytes == 16, uint4,
                                  std::conditional_t<P::kBytes == 8, uint2, typename P::Word>>;

/// `source` must be aligned to the size of the pack.
template <int N, class T>
__device__ __forceinline__ Pack<T, N> load_pack(const T* source) {
  using Bits = BitsOf<Pack<T, N>>;
  const Bits bits = *reinterpret_cast<const Bits*>(source);
  return cuda::std::bit_cast<Pack<T, N>>(bits);
}

template <class T, int N>
__device__ __forceinline__ void store_pack(T* target, const Pack<T, N>& pack, bool wanted = true) {
  store_if(wanted, target, cuda::std::bit_cast<BitsOf<Pack<T, N>>>(pack));
}

/// The 16 bytes that start `offset_bytes` into `low` and go on in `high`. It has no branch and no
/// run-time index, so both stay in registers.
template <class T, int N>
__device__ __forceinline__ Pack<T, N> splice(const Pack<T, N>& low, const Pack<T, N>& high,
                                             uint32_t offset_bytes) {
  static_assert(Pack<T, N>::kBytes == kVectorBytes);
  uint32_t words[8];
  unrolled<4>([&](int w) {
    words[w] = low.words[w];
    words[w + 4] = high.words[w];
  });
  unrolled<6>([&](int w) { words[w] = (offset_bytes & 8U) != 0 ? words[w + 2] : words[w]; });
  if constexpr (sizeof(T) < 8) {
    unrolled<5>([&](int w) { words[w] = (offset_bytes & 4U) != 0 ? words[w + 1] : words[w]; });
  }
  Pack<T, N> pack;
  unrolled<4>([&](int w) {
    pack.words[w] =
        sizeof(T) < 4 ? __funnelshift_r(words[w], words[w + 1], offset_bytes * 8) : words[w];
  });
  return pack;
}

inline bool is_vector_aligned(const void* pointer) {
  return reinterpret_cast<uintptr_t>(pointer) % kVectorBytes == 0;
}

}  // namespace warpgauge
