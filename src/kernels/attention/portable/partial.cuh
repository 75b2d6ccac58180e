#pragma once

// How the outputs for different keys of a row are put together.

#include "gpu/device/handoff.cuh"
#include "kernels/attention/portable/warp.cuh"

namespace warpgauge::attention::portable {

/// Four columns of a row's output over some of its keys, not yet divided by the total.
struct Partial {
  float4 o{};
  float2 statistics{OnlineSoftmax::kNoKey, 0};  ///< The shift and the total.

  /// `part(i)` gives each of kCount.
  template <int kCount, class Part>
  __device__ __forceinline__ void add(const Part& part) {
    Partial parts[kCount];
    unrolled<kCount>([&](int i) { parts[i] = part(i); });
    float shift = statistics.x;
    unrolled<kCount>([&](int i) { shift = fmaxf(shift, parts[i].statistics.x); });
    Partial sum{{}, {shift, 0}};
    const auto take = [&](const Partial& each) {
      const float factor = fast_exp2(each.statistics.x - shift);
      sum.o = {sum.o.x + factor * each.o.x, sum.o.y + factor * each.o.y,
               sum.o.z + factor * each.o.z, sum.o.w + factor * each.o.w};
      sum.statistics.y += factor * each.statistics.y;
    };
    take(*this);
    unrolled<kCount>([&](int i) { take(parts[i]); });
    *this = sum;
  }

  template <class T>
  __device__ void finish(T* output, float scale) const {
    const float factor = OnlineSoftmax::inverse(statistics.y) * scale;
    store_pack(output, make_pack<T, 4>([&](int e) { return mma::element(o, e) * factor; }));
  }
};

/// In the workspace. A share may end one sequence that began earlier, and leave one unfinished.
struct Splits {
  float4* outputs;     ///< [share, 2, heads, width / 4].
  float2* statistics;  ///< [share, 2, heads].
  Handoff* handoffs;   ///< For each block's unfinished sequence.
  int heads;

  [[nodiscard]] __device__ int row(int share, bool is_last, int head) const {
    return (2 * share + (is_last ? 1 : 0)) * heads + head;
  }
};

}  // namespace warpgauge::attention::portable
