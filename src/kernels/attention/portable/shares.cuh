#pragma once

// How a decode is shared out. The keys of all sequences are counted in stages, end to end, and cut
// into equal shares. So a long context is split over the card, and ragged lengths cost nothing.
// Lengths are in GPU memory, so each warp works out its share for itself.

#include "gpu/device/bad_index.cuh"
#include "kernels/attention/portable/warp.cuh"

namespace warpgauge::attention::portable {

/// The part of one sequence that is in a share.
struct Segment {
  int sequence;
  int first_key;  ///< A multiple of kBoxKeys.
  int hidden;     ///< So many from there are before the window.
  int end_key;    ///< It has a stage even if it has no key, so that its zeros are written.
  int earlier;    ///< The segments of the sequence that are in other shares.
  bool is_last;
};

struct Sharing {
  const int32_t* lengths;
  int32_t* bad_index;
  int batch;
  int capacity;  ///< Of a row of the page table, in keys.
  int window;
  int shares;

  /// Calls `action(segment)` for each of a share, in all lanes of the warp.
  template <int kStageKeys, class Action>
  __device__ __forceinline__ void for_each_segment(int share, const Action& action) const {
    const auto stages_of = [&](int sequence) {
      if (sequence >= batch) return 0;
      const int length = length_of(sequence);
      return max(1, (length - first_of(length) + kStageKeys - 1) / kStageKeys);
    };
    int total = 0;
#pragma unroll 4
    for (int first = 0; first < batch; first += kWarpSize) total += stages_of(first + lane());
    total = sum(total);
    const int each = (total + shares - 1) / shares;
    const int begin = share * each;
    const int end = min(begin + each, total);

    int sequence = 0;
    int before = 0;  // The stages of earlier sequences.
    for (int passed = kWarpSize; passed == kWarpSize && begin < end; sequence += passed) {
      const int own = stages_of(sequence + lane());
      const bool is_earlier = before + running_sum(own) <= begin;
      passed = __popc(__ballot_sync(~0U, is_earlier));
      before += sum(is_earlier ? own : 0);
    }
    for (; max(before, begin) < end; ++sequence) {
      const int length = length_of(sequence);
      const int after = before + stages_of(sequence);
      const auto key_at = [&](int stage) {
        return min(first_of(length) + (stage - before) * kStageKeys, length);
      };
      if (length != lengths[sequence]) report_bad_index(bad_index);
      const int first_key = key_at(max(before, begin));
      action(Segment{sequence, first_key, max(length - window - first_key, 0),
                     key_at(min(after, end)), before < begin ? share - before / each : 0,
                     after <= end});
      before = after;
    }
  }

 private:
  [[nodiscard]] __device__ int first_of(int length) const {
    return max(length - window, 0) / kBoxKeys * kBoxKeys;
  }

  [[nodiscard]] __device__ int length_of(int sequence) const {
    return min(max(lengths[sequence], 0), capacity);
  }

  __device__ static int sum(int value) {
    WG_SINCE_SM80(value = __reduce_add_sync(~0U, value));
    return value;
  }

  /// Of this lane and those before it.
  __device__ static int running_sum(int value) {
    unrolled<5>([&](int i) {
      const int lower = __shfl_up_sync(~0U, value, 1 << i);
      if (lane() >= 1 << i) value += lower;
    });
    return value;
  }
};

}  // namespace warpgauge::attention::portable
