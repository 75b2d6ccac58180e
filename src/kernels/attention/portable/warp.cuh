#pragma once

// Attention with mma and cp.async, which sm_80 and all later cards have. Decode and the portable
// prefill share it: two warps copy keys and values into a ring, and four multiply.

#include "gpu/device/box_writer.cuh"
#include "gpu/device/mma.cuh"
#include "gpu/device/pipeline.cuh"
#include "kernels/attention/softmax.cuh"

// Offsets within a tile fit in 32 bits, and 64 would cost instructions.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace warpgauge::attention::portable {

constexpr int kConsumers = 4;
constexpr int kConsumerThreads = kConsumers * kWarpSize;
constexpr int kProducers = 2;
constexpr int kThreads = (kConsumers + kProducers) * kWarpSize;
constexpr int kMostStages = 8;
constexpr int kBoxKeys = 16;
constexpr int kOtherSharedBytes = 6144;  ///< At most, beside the stages.

__device__ inline int lane() { return static_cast<int>(threadIdx.x % kWarpSize); }

/// Keys or values in shared memory, as TMA writes boxes of 16 rows: each row's first line, and then
/// its next. The 16-byte chunks of a line are permuted, so that a column lies in different banks.
template <int kRowBytes>
struct SharedRows {
  static constexpr int kLineBytes = kRowBytes < 128 ? kRowBytes : 128;
  static constexpr int kLineChunks = kLineBytes / 16;
  uint32_t address;

  /// `row` is a multiple of 16.
  [[nodiscard]] __device__ SharedRows from(int row) const { return {address + row * kRowBytes}; }

  [[nodiscard]] __device__ uint32_t chunk(unsigned row, unsigned column) const {
    const unsigned line = column / kLineChunks * kBoxKeys + row % kBoxKeys;
    return from(row / kBoxKeys * kBoxKeys).address + line * kLineBytes +
           (column ^ row * kLineChunks / 8) % kLineChunks * 16;
  }

  /// A warp fills a row with zeros.
  __device__ void clear(int row) const {
    if (lane() < kRowBytes / 16)
      asm volatile("st.shared.v4.b32 [%0], {0, 0, 0, 0};" ::"r"(chunk(row, lane())) : "memory");
  }

  /// A warp copies 32 rows. Lane i says where row i is, or with null that it is zeros: whatever
  /// lies past the last key, a NaN too, stays out of the products.
  __device__ __forceinline__ void copy(const std::byte* own) const {
    constexpr int kLanes = kLineChunks;  // For each row.
    unrolled<kLanes>([&](int i) {
      const int row = i * (kWarpSize / kLanes) + lane() / kLanes;
      // NOLINTBEGIN(performance-no-int-to-ptr): a shuffle takes no pointer.
      const auto* source =
          reinterpret_cast<const uint4*>(__shfl_sync(~0U, reinterpret_cast<uintptr_t>(own), row));
      // NOLINTEND(performance-no-int-to-ptr)
      unrolled<kRowBytes / 16 / kLanes>([&](int line) {
        const int column = lane() % kLanes;
        copy_async_or_zeros(chunk(row, column) + line * kBoxKeys * kLineBytes,
                            source + column + line * kLanes, source != nullptr);
      });
    });
  }
};

/// A warp's 16 rows of queries, and their output. Keys and values are of type T, or fp8. Those are
/// widened to fp16, which the hardware does in one step, and then the queries are fp16 too.
template <class T, class Stored, int kDim>
class WarpAttention {
 public:
  static constexpr bool kWidens = sizeof(Stored) == 1;
  using Rows = SharedRows<kDim * sizeof(Stored)>;

  OnlineSoftmax softmax;
  float o[kDim / 2] = {};

  /// The thread's two rows are at `upper` and `lower`. Null stands for zeros.
  __device__ __forceinline__ WarpAttention(const T* upper, const T* lower, Logits logits)
      : logits_(logits) {
    // Any order of a head's elements will do, if the keys have it too.
    const auto pair = [&](const T* row, int step, int half) {
      const int column =
          16 * step + (kWidens ? lane() % 4 * 4 + 2 * half : lane() % 4 * 2 + 8 * half);
      return row == nullptr ? 0 : load_pack<2>(row + column).words[0];
    };
    unrolled<kDim / 16>([&](int i) {
      q_[i] = {pair(upper, i, 0), pair(lower, i, 0), pair(upper, i, 1), pair(lower, i, 1)};
    });
    if constexpr (!std::is_same_v<T, Factor>) narrow_queries();
  }

  /// Of o[value].
  __device__ static int column_of(int value) {
    const int own = lane() % 4 * 2 + value % 2;
    return kWidens ? value / 8 * 16 + 2 * own + value / 4 % 2 : value / 4 * 8 + own;
  }

  /// Takes in kKeys more keys. `mask(scores)` hides those that a row does not see.
  template <int kKeys, class Mask>
  __device__ __forceinline__ void attend(Rows keys, Rows values, const Mask& mask) {
    float scores[kKeys / 2] = {};
    unrolled<kChunks / 4>([&](int c) {
      unrolled<kKeys / 8>([&](int n) {
        const uint4 k = mma::load_matrices(keys.chunk(8 * n + lane() % 8, 4 * c + lane() / 8));
        if constexpr (kWidens) {
          unrolled<4>(
              [&](int i) { multiply(scores, n, q_[4 * c + i], widened(mma::element(k, i))); });
        } else {
          multiply(scores, n, q_[2 * c], {k.x, k.y});
          multiply(scores, n, q_[2 * c + 1], {k.z, k.w});
        }
      });
    });
    logits_.cap(scores);
    mask(scores);
    softmax.weigh(scores, logits_.to_log2).apply(o);
    unrolled<kKeys / 16>([&](int step) {
      const uint4 p = rounded<Factor>(scores, 16 * step);
      unrolled<kChunks / 2>([&](int c) {
        const uint4 v =
            mma::load_matrices<true>(values.chunk(16 * step + lane() % 16, 2 * c + lane() / 16));
        add_values(2 * c, p, {v.x, v.y});
        add_values(2 * c + 1, p, {v.z, v.w});
      });
    });
  }

 private:
  using Factor = std::conditional_t<kWidens, __half, T>;
  static constexpr int kChunks = kDim * sizeof(Stored) / 16;

  /// Into columns from 8 n.
  template <int kCount>
  __device__ __forceinline__ static void multiply(float (&d)[kCount], int n, uint4 a, uint2 b) {
    float4 four{d[4 * n], d[4 * n + 1], d[4 * n + 2], d[4 * n + 3]};
    four = mma::sixteen_bits<Factor>(a, b, four);
    unrolled<4>([&](int i) { d[4 * n + i] = mma::element(four, i); });
  }

  __device__ static uint2 widened(uint32_t four) {
    const auto two = [](uint32_t bytes) {
      return cuda::std::bit_cast<uint32_t>(
          __nv_cvt_fp8x2_to_halfraw2(static_cast<uint16_t>(bytes), __NV_E4M3));
    };
    return {two(four), two(four >> 16U)};
  }

  /// With fp8, each word holds two columns of two keys. Even and odd columns are multiplied apart.
  __device__ __forceinline__ void add_values(int chunk, uint4 p, uint2 v) {
    if constexpr (kWidens) {
      multiply(o, 2 * chunk, p, widened(__byte_perm(v.x, v.y, 0x6420)));
      multiply(o, 2 * chunk + 1, p, widened(__byte_perm(v.x, v.y, 0x7531)));
    } else {
      multiply(o, chunk, p, v);
    }
  }

  /// From bf16 to fp16, after scaling by the power of two that takes the largest to 2^14.
  __device__ __forceinline__ void narrow_queries() {
    const auto as_bf16 = [&](int i) { return cuda::std::bit_cast<Pack<T, 8>>(q_[i]); };
    float largest = 0x1p-100F;
    unrolled<kDim / 2>([&](int i) {
      // An infinity spoils its own row, and must not spoil the others.
      if (const float size = fabsf(as_bf16(i / 8)[i % 8]); size < INFINITY)
        largest = fmaxf(largest, size);
    });
    uint32_t exponent = __float_as_uint(largest) & 0x7f800000U;
    WG_SINCE_SM80(exponent = __reduce_max_sync(~0U, exponent));
    const float unit = __uint_as_float(exponent) * 0x1p-14F;
    const float factor = fast_reciprocal(unit);
    unrolled<kDim / 16>([&](int i) {
      q_[i] = cuda::std::bit_cast<uint4>(
          make_pack<__half, 8>([&](int e) { return as_bf16(i)[e] * factor; }));
    });
    logits_ = logits_.times(unit);
  }

  Logits logits_;
  uint4 q_[kDim / 16];
};

/// A block's place in its ring. A stage has kKeys keys, and then as many values.
template <class Rows, int kKeys, int kRowBytes>
struct Ring : Pipeline<kMostStages> {
  static constexpr int kStageBytes = 2 * kKeys * kRowBytes;
  uint32_t memory;
  uint32_t stages;

  [[nodiscard]] __device__ Rows keys() const { return {memory + stage * kStageBytes}; }
  [[nodiscard]] __device__ Rows values() const { return keys().from(kKeys); }

  /// Each producer warp fills its share of a stage. `find(i)` gives where key i and its value are.
  template <class Find>
  __device__ __forceinline__ void fill(int producer, const Find& find) {
    constexpr int kRounds = kKeys / kProducers / kWarpSize;
    const auto first = [&](int round) { return (round * kProducers + producer) * kWarpSize; };
    decltype(find(0)) found[kRounds];
    unrolled<kRounds>([&](int i) { found[i] = find(first(i) + lane()); });
    wait_until_empty();
    unrolled<kRounds>([&](int i) {
      keys().from(first(i)).copy(found[i].key);
      values().from(first(i)).copy(found[i].value);
    });
    full().arrive_after_copies();
    advance(stages);
  }

  /// By every consumer thread. One lane could do it for its warp, but racecheck cannot follow that.
  __device__ void release() {
    empty().arrive();
    advance(stages);
  }
};

struct KeyAndValue {
  const std::byte* key = nullptr;
  const std::byte* value = nullptr;
};

}  // namespace warpgauge::attention::portable
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
