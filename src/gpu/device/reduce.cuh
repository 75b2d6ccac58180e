#pragma once

// Reductions over the threads that share a row: part of a warp, part of a block, or a cluster.
//
// An accumulator is a struct of 32-bit words. It starts as the identity, merge(other) takes in
// another, and across(lanes) gives each of `lanes` neighbours in a warp the merge of them all.

#include <cuda/std/array>
#include <cuda/std/bit>

#include <cstdint>

#include "gpu/device/launch.cuh"
#include "gpu/device/pack.cuh"
#include "gpu/device/ptx.cuh"

namespace warpgauge {

constexpr unsigned kAllLanes = 0xffffffffU;
/// The most warps in a block that reduces, and the most blocks in a cluster.
constexpr int kMaxParts = 16;

template <class T>
using WordsOf = cuda::std::array<uint32_t, sizeof(T) / 4>;

template <class T>
__device__ __forceinline__ T shuffle_xor(const T& value, int distance) {
  auto words = cuda::std::bit_cast<WordsOf<T>>(value);
  unrolled<sizeof(T) / 4>(
      [&](int w) { words[w] = __shfl_xor_sync(kAllLanes, words[w], distance); });
  return cuda::std::bit_cast<T>(words);
}

/// `wanted ? a : b`, with no branch. The compiler would move the load of `a` into one, where it
/// waits behind the loads before it.
template <class T>
__device__ __forceinline__ T chosen(bool wanted, const T& a, const T& b) {
  auto words = cuda::std::bit_cast<WordsOf<T>>(a);
  const auto others = cuda::std::bit_cast<WordsOf<T>>(b);
  unrolled<sizeof(T) / 4>([&](int w) { words[w] = select_word(wanted, words[w], others[w]); });
  return cuda::std::bit_cast<T>(words);
}

/// Combines each aligned group of `lanes`, a power of two. The whole warp must call it.
/// A shuffle that is not needed costs less than a branch around it.
template <class T, class Combine>
__device__ __forceinline__ T reduce_lanes(T value, int lanes, const Combine& combine) {
#pragma unroll
  for (int distance = 1; distance < kWarpSize; distance *= 2) {
    const T combined = combine(value, shuffle_xor(value, distance));
    if (distance < lanes) value = combined;
  }
  return value;
}

/// A key that orders as the float does, with -0 below +0. It is its own inverse.
__device__ inline int32_t ordered_bits(int32_t bits) { return bits ^ (bits >> 31 & 0x7fffffff); }

/// The largest of each group of `lanes`, for a signed or unsigned 32-bit integer.
template <class Integer>
__device__ __forceinline__ Integer max_of_lanes(Integer value, int lanes) {
#if __CUDA_ARCH__ >= 800
  if (lanes == kWarpSize) return __reduce_max_sync(kAllLanes, value);
#endif
  return reduce_lanes(value, lanes, [](Integer a, Integer b) { return max(a, b); });
}

/// A NaN that arithmetic has made counts as the largest.
__device__ __forceinline__ float max_of_lanes(float value, int lanes) {
  return __int_as_float(ordered_bits(max_of_lanes(ordered_bits(__float_as_int(value)), lanes)));
}

struct Sum {
  float total = 0;

  __device__ void merge(const Sum& other) { total += other.total; }

  [[nodiscard]] __device__ Sum across(int lanes) const {
    return {reduce_lanes(total, lanes, [](float a, float b) { return a + b; })};
  }
};

/// Merges `count` values, at most kMaxParts. The whole warp must call it, and all get the result.
template <class Acc>
__device__ __forceinline__ Acc merge_parts(const WordsOf<Acc>* parts, unsigned count) {
  const unsigned lane = threadIdx.x % kWarpSize;
  return (lane < count ? cuda::std::bit_cast<Acc>(parts[lane]) : Acc{}).across(kWarpSize);
}

/// Merges all kMaxParts values in one thread. For one word each, it is quicker than shuffles.
template <class Acc>
__device__ __forceinline__ Acc merge_all_parts(const WordsOf<Acc>* parts) {
  const auto merged = [](Acc a, const Acc& b) {
    a.merge(b);
    return a;
  };
  return fold_pairs<kMaxParts>([&](int i) { return cuda::std::bit_cast<Acc>(parts[i]); }, merged);
}

/// Merges over threadIdx.x, for each threadIdx.y. blockDim.x is a multiple of the warp, and the
/// block has at most kMaxParts warps. The whole block must call it, and must synchronise before it
/// calls it again.
template <class Acc>
__device__ __forceinline__ Acc reduce_warps(Acc acc) {
  __shared__ __align__(16) WordsOf<Acc> of_warp[kMaxParts / 2][kMaxParts];
  constexpr bool kIsOneWord = sizeof(Acc) == 4;
  const unsigned warps = blockDim.x / kWarpSize;
  WordsOf<Acc>* parts = of_warp[threadIdx.y];
  if (kIsOneWord && threadIdx.x >= warps && threadIdx.x < kMaxParts) {
    parts[threadIdx.x] = cuda::std::bit_cast<WordsOf<Acc>>(Acc{});
  }
  acc = acc.across(kWarpSize);
  if (threadIdx.x % kWarpSize == 0)
    parts[threadIdx.x / kWarpSize] = cuda::std::bit_cast<WordsOf<Acc>>(acc);
  __syncthreads();
  return kIsOneWord ? merge_all_parts<Acc>(parts) : merge_parts<Acc>(parts, warps);
}

/// The same, where blockDim.x may also be a smaller power of two.
template <class Acc>
__device__ __forceinline__ Acc reduce_block_row(const Acc& acc) {
  return blockDim.x <= kWarpSize ? acc.across(static_cast<int>(blockDim.x)) : reduce_warps(acc);
}

/// Merges one value from each block of a cluster, once in a kernel. Each block sends its value to
/// the others' shared memory, so none reads from a block that may have ended.
template <class Acc>
class ClusterReduction {
 public:
  /// Construct it early: the barrier's latency then hides behind the loads. `blocks` is a power of
  /// two; with 1 nothing is done.
  __device__ explicit ClusterReduction(int blocks) : blocks_(blocks) {
    if (blocks_ == 1) return;
    if (threadIdx.x == 0) expect_bytes(&mailbox().barrier, blocks_ * sizeof(Acc));
    cluster_arrive();
  }

  /// `of_block` is the same in all threads of the block.
  __device__ Acc operator()(const Acc& of_block) const {
    if (blocks_ == 1) return of_block;
    Mailbox& box = mailbox();
    cluster_wait();
    if (threadIdx.x < blocks_) {
      const auto words = cuda::std::bit_cast<WordsOf<Acc>>(of_block);
      WordsOf<Acc>& slot = box.of_block[blockIdx.x & (blocks_ - 1)];
      unrolled<sizeof(Acc) / 4>(
          [&](int w) { send_to_block(threadIdx.x, &slot[w], words[w], &box.barrier); });
    }
    wait_for_bytes(&box.barrier);
    return merge_parts<Acc>(box.of_block, blocks_);
  }

 private:
  struct Mailbox {
    alignas(16) WordsOf<Acc> of_block[kMaxParts];
    uint64_t barrier;
  };

  __device__ static Mailbox& mailbox() {
    __shared__ Mailbox box;
    return box;
  }

  unsigned blocks_;
};

}  // namespace warpgauge
