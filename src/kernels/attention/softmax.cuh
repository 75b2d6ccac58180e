#pragma once

// The softmax of every attention kernel, on accumulators as mma and wgmma lay them out: a thread
// has two rows, and value 4 i + 2 row + e is in column 8 i + 2 (lane % 4) + e.

#include <numbers>

#include "gpu/device/pack.cuh"
#include "kernels/attention/attention.hpp"

namespace warpgauge::attention {

/// How an element of Q K^T becomes an exponent of 2.
struct Logits {
  float before_cap;  ///< If not 0, the element is first replaced by the tanh of this times it.
  float to_log2;

  static Logits of(double scale, double softcap) {
    return {static_cast<float>(softcap > 0 ? scale / softcap : 0),
            static_cast<float>((softcap > 0 ? softcap : scale) * std::numbers::log2e)};
  }

  /// For elements that are too small by `factor`.
  [[nodiscard]] __device__ Logits times(float factor) const {
    return {before_cap * factor, before_cap != 0 ? to_log2 : to_log2 * factor};
  }

  template <int kCount>
  __device__ __forceinline__ void cap([[maybe_unused]] float (&scores)[kCount]) const {
    if (before_cap == 0) return;
    WG_SINCE_SM80(unrolled<kCount>([&](int i) {
      asm("tanh.approx.f32 %0, %1;" : "=f"(scores[i]) : "f"(scores[i] * before_cap));
    }));
  }
};

__device__ constexpr int row_of(int value) { return value / 2 % 2; }

/// Hides each row's columns from `limit(row)` on, or those before it.
template <bool kFromLimit, int kCount, class Limit>
__device__ __forceinline__ void hide(float (&scores)[kCount], const Limit& limit) {
  const int own = static_cast<int>(threadIdx.x % 4 * 2);
  const int limits[2] = {limit(0) - own, limit(1) - own};
  unrolled<kCount>([&](int i) {
    if ((i / 4 * 8 + i % 2 >= limits[row_of(i)]) == kFromLimit) scores[i] = -INFINITY;
  });
}

/// Over the four threads that share a row.
template <class Combine>
__device__ __forceinline__ float across_row(float value, const Combine& combine) {
  value = combine(value, __shfl_xor_sync(~0U, value, 1));
  return combine(value, __shfl_xor_sync(~0U, value, 2));
}

/// The softmax of rows whose columns come a block at a time. Weights are taken relative to a shift,
/// which follows the row's maximum only when that has outgrown it by 2^8. So after a row's first
/// blocks, the shuffles and the rescaling of the output are seldom needed.
struct OnlineSoftmax {
  static constexpr float kHeadroom = 8;
  static constexpr float kNoKey = -1e30F;  ///< Finite, so that hidden columns weigh 0 and not NaN.

  float shift[2] = {kNoKey, kNoKey};
  float total[2] = {};  ///< Of this thread's columns.

  /// What the output of earlier blocks must be multiplied by.
  struct Rescaling {
    bool is_needed = false;
    float factor[2] = {1, 1};

    template <int kCount>
    __device__ __forceinline__ void apply(float (&output)[kCount]) const {
      if (is_needed) unrolled<kCount>([&](int i) { output[i] *= factor[row_of(i)]; });
    }
  };

  /// Turns scores into weights.
  template <int kCount>
  __device__ __forceinline__ Rescaling weigh(float (&scores)[kCount], float to_log2) {
    const auto of_row = [&](int row) {
      return [&scores, row](int i) { return scores[i / 2 * 4 + 2 * row + i % 2]; };
    };
    const auto larger = [](float a, float b) { return fmaxf(a, b); };
    float largest[2];
    unrolled<2>(
        [&](int row) { largest[row] = fold_pairs<kCount / 2>(of_row(row), larger) * to_log2; });
    Rescaling rescaling{
        __any_sync(~0U, fmaxf(largest[0] - shift[0], largest[1] - shift[1]) > kHeadroom) != 0};
    if (rescaling.is_needed) {
      unrolled<2>([&](int row) {
        const float next = fmaxf(shift[row], across_row(largest[row], larger));
        rescaling.factor[row] = fast_exp2(shift[row] - next);
        total[row] *= rescaling.factor[row];
        shift[row] = next;
      });
    }
    unrolled<kCount>([&](int i) {
      scores[i] = fast_exp2(fmaf(scores[i], to_log2, -shift[row_of(i)]));
      total[row_of(i)] += scores[i];
    });
    return rescaling;
  }

  [[nodiscard]] __device__ float row_total(int row) const {
    return across_row(total[row], [](float a, float b) { return a + b; });
  }

  /// What turns the output into the result, after the last block.
  [[nodiscard]] __device__ Rescaling normalisation() const {
    return {true, {inverse(row_total(0)), inverse(row_total(1))}};
  }

  /// A row with no key gives 0.
  __device__ static float inverse(float total) { return total == 0 ? 0 : fast_reciprocal(total); }
};

}  // namespace warpgauge::attention
