// Our two filters. A block brings a stretch of x into shared memory, where its windows overlap.

#include "core/numbers.hpp"
#include "gpu/device/launch.cuh"
#include "gpu/device/mma.cuh"
#include "gpu/device/pack.cuh"
#include "kernels/gemm/fir/fir.hpp"

namespace warpgauge::gemm {
namespace {

constexpr int kThreads = 256;
constexpr int kVectors = 4;  ///< Of outputs, for each thread.
constexpr int kTapsAtOnce = 256;
constexpr int kBand = 8;  ///< The outputs in a row of the tensor cores' product.

template <class T>
constexpr int kTile = kThreads * kVectors * kPerVector<T>;

template <class T>
struct Signal {
  const T* x;
  const T* h;
  T* y;
  int64_t samples;
  int taps;

  [[nodiscard]] __device__ int64_t first_of_block() const { return int64_t{blockIdx.x} * kTile<T>; }

  /// Stores outputs of this block from `offset` on, as far as there are any.
  template <int N, class Value>
  __device__ __forceinline__ void store(int offset, const Value& value) const {
    const int64_t first = first_of_block() + offset;
    const int64_t left = samples - taps + 1 - first;
    if (left >= N) return store_pack(y + first, make_pack<T, N>(value));
    unrolled<N>([&](int i) {
      if (i < left) y[first + i] = static_cast<T>(value(i));
    });
  }
};

/// Some of the taps, with zeros on both sides, and the samples that they meet in one tile.
template <class T>
struct Stretch {
  static constexpr int kCount = kPerVector<T>;
  static_assert(kTapsAtOnce / kCount + 2 <= kThreads);

  Pack<T, kCount> x[(kTile<T> + kTapsAtOnce) / kCount + 2];
  alignas(kVectorBytes) float padded_taps[kTapsAtOnce + 3 * kBand];

  [[nodiscard]] __device__ const float* taps() const { return padded_taps + kBand; }

  /// The first taps. It comes before the accumulators, which would leave few registers for loads.
  __device__ __forceinline__ void start(const Signal<T>& signal) {
    fetch(signal, 0, min(kTapsAtOnce, signal.taps));
  }

  /// Calls `action(taps)` once for each kTapsAtOnce taps.
  template <class Action>
  __device__ __forceinline__ void for_each_part(const Signal<T>& signal, const Action& action) {
    for (int done = 0;;) {
      __syncthreads();
      action(min(kTapsAtOnce, signal.taps - done));
      done += kTapsAtOnce;
      if (done >= signal.taps) return;
      __syncthreads();
      fetch(signal, done, min(kTapsAtOnce, signal.taps - done));
    }
  }

 private:
  __device__ __forceinline__ void fetch(const Signal<T>& signal, int first_tap, int count) {
    const int64_t first = signal.first_of_block() + first_tap;
    const T* from = signal.x + first;
    const int vectors = (kTile<T> + count) / kCount + 2;
    const int tap = static_cast<int>(threadIdx.x);
    const T weight = tap < count ? signal.h[first_tap + tap] : T{};
    if (const int64_t left = signal.samples - first; left >= int64_t{vectors} * kCount) {
      Pack<T, kCount> loaded[kVectors + 1]{};
      const auto for_each_vector = [&](const auto& action) {
        unrolled<kVectors + 1>([&](int v) {
          if (const int i = v * kThreads + tap; v < kVectors || i < vectors) action(loaded[v], i);
        });
      };
      for_each_vector([&](auto& held, int i) { held = load_pack<kCount>(from + i * kCount); });
      for_each_vector([&](const auto& held, int i) { x[i] = held; });
    } else {
      for (int i = tap; i < vectors * kCount; i += kThreads)
        reinterpret_cast<T*>(x)[i] = i < left ? from[i] : T{};
    }
    static_assert(kTapsAtOnce == kThreads);
    padded_taps[kBand + tap] = static_cast<float>(weight);
    if (tap < 3 * kBand) padded_taps[tap < kBand ? tap : kTapsAtOnce + tap] = 0;
  }
};

/// A vector of taps meets two vectors of samples to add to one of outputs.
template <class T, int N = kPerVector<T>>
__device__ __forceinline__ void add_taps(float (&sums)[kVectors][N], const Stretch<T>& stretch,
                                         int first_tap, int count) {
  float taps[N];
  unrolled<N / 4>([&](int i) {
    const auto four = load_pack<4>(stretch.taps() + first_tap + 4 * i);
    unrolled<4>([&](int e) { taps[4 * i + e] = four[e]; });
  });
  unrolled<kVectors>([&](int v) {
    const unsigned place = v * kThreads + threadIdx.x + first_tap / N;
    const Pack<T, N> low = stretch.x[place];
    const Pack<T, N> high = stretch.x[place + 1];
    unrolled<N>([&](int tap) {
      if (tap >= count) return;
      unrolled<N>(
          [&](int i) { sums[v][i] += taps[tap] * (i + tap < N ? low : high)[(i + tap) % N]; });
    });
  });
}

template <class T>
__global__ void __launch_bounds__(kThreads, 4) direct_kernel(const Signal<T> signal) {
  constexpr int kCount = kPerVector<T>;
  __shared__ Stretch<T> stretch;
  wait_for_earlier_kernels();
  stretch.start(signal);
  float sums[kVectors][kCount]{};
  stretch.for_each_part(signal, [&](int taps) {
    int tap = 0;
#pragma unroll 1
    for (; tap + kCount <= taps; tap += kCount) add_taps(sums, stretch, tap, kCount);
    if (tap < taps) add_taps(sums, stretch, tap, taps - tap);
  });
  unrolled<kVectors>([&](int v) {
    signal.template store<kCount>((v * kThreads + threadIdx.x) * kCount,
                                  [&](int i) { return sums[v][i]; });
  });
}

constexpr int kRun = 8 * kBand;  ///< The outputs of eight rows. A product has two, far apart.
constexpr int kProducts = kTile<__half> / (kThreads / kWarpSize) / (2 * kRun);

/// Adds 16 taps from `taps`, and those up to kShifts - 1 runs on. `x` is this lane's row for
/// ldmatrix.
template <class T, int kShifts>
__device__ __forceinline__ void add_bands(float4 (&accumulators)[kProducts], uint32_t x,
                                          const float* taps, int shifts) {
  if constexpr (kShifts <= kTapsAtOnce / kRun) {
    if (shifts > kShifts) return add_bands<T, kShifts + 1>(accumulators, x, taps, shifts);
  }
  uint2 bands[kShifts];
  unrolled<kShifts>([&](int shift) {
    bands[shift] = cuda::std::bit_cast<uint2>(
        make_pack<T, 4>([&](int i) { return taps[shift * kRun + i / 2 * 8 + i % 2]; }));
  });
  unrolled<kProducts + kShifts - 1>([&](int piece) {
    const uint4 rows = mma::load_matrices(x + sizeof(T) * piece * kRun);
    unrolled<kShifts>([&](int shift) {
      if (const int product = piece - shift; product >= 0 && product < kProducts)
        accumulators[product] = mma::sixteen_bits<T>(rows, bands[shift], accumulators[product]);
    });
  });
}

/// With X[r][k] = x[8 r + k] and H[k][c] = h[k - c], (X H)[r][c] is y[8 r + c]. The rows of X
/// overlap: eight of them, 64 taps on, are the next eight. So each piece of X that a warp loads
/// serves up to five of its products, and shared memory keeps up with the tensor cores.
template <class T>
__global__ void __launch_bounds__(kThreads, 4) tensor_kernel(const Signal<T> signal) {
  __shared__ Stretch<T> stretch;
  const int lane = static_cast<int>(threadIdx.x) % kWarpSize;
  const int first = static_cast<int>(threadIdx.x) / kWarpSize * 2 * kProducts * kRun;
  const int row = first + lane % 8 * kBand + lane / 8 % 2 * kProducts * kRun + lane / 16 * 8;
  wait_for_earlier_kernels();
  stretch.start(signal);
  float4 accumulators[kProducts]{};
  stretch.for_each_part(signal, [&](int taps) {
    const int depth = taps + kBand - 1;
#pragma unroll 1
    for (int k = 0; k < min(depth, kRun); k += 16) {
      add_bands<T, 1>(accumulators, shared_address(stretch.x) + (row + k) * sizeof(T),
                      stretch.taps() + k + lane % 4 * 2 - lane / 4, (depth - k + kRun - 1) / kRun);
    }
  });
  const auto for_each_run = [&](const auto& store) {
    unrolled<2 * kProducts>([&](int run) {
      store(first + run * kRun + 2 * lane, [&](int i) {
        return mma::element(accumulators[run % kProducts], run / kProducts * 2 + i);
      });
    });
  };
  if (signal.first_of_block() + kTile<T> + signal.taps > signal.samples)
    return for_each_run(
        [&](int offset, const auto& value) { signal.template store<2>(offset, value); });
  T* whole = signal.y + signal.first_of_block();
  for_each_run(
      [&](int offset, const auto& value) { store_pack(whole + offset, make_pack<T, 2>(value)); });
}

template <class T>
void launch_filter(void (*kernel)(Signal<T>), const Filter& filter, const Call& call) {
  const Signal<T> signal{call.inputs[0].as<const T>(), call.inputs[1].as<const T>(),
                         call.outputs[0].as<T>(), filter.samples, static_cast<int>(filter.taps)};
  if (!is_vector_aligned(signal.x) || !is_vector_aligned(signal.y))
    throw unsupported_error("x and y must start at multiples of 16 bytes");
  launch(kernel, {ceil_div(filter.outputs(), kTile<T>), kThreads}, call.context, signal);
}

}  // namespace

Kernel direct_fir_kernel(const Filter& filter) {
  return {[filter](const Call& call) {
    with_float_type(filter.dtype,
                    [&]<class T>(T) { launch_filter(direct_kernel<T>, filter, call); });
  }};
}

Kernel tensor_fir_kernel(const Filter& filter) {
  if (filter.dtype == DType::fp32)
    throw unsupported_error("tensor cores would round fp32 samples; it takes fp16 and bf16");
  return {[filter](const Call& call) {
    if (current_gpu().capability < 75) throw unsupported_error("it needs sm_75 or newer");
    if (filter.dtype == DType::fp16) return launch_filter(tensor_kernel<__half>, filter, call);
    if (current_gpu().capability < 80) throw unsupported_error("bf16 needs sm_80 or later");
    launch_filter(tensor_kernel<__nv_bfloat16>, filter, call);
  }};
}

}  // namespace warpgauge::gemm
