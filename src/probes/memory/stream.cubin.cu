// Kernels that move as many bytes as they can.

#include "probes/memory/hints.cuh"
#include "probes/memory/stream.hpp"
#include "probes/pattern.hpp"
#include "probes/probe.cuh"

namespace warpgauge::memory {
namespace {

/// Two steps of the pattern. It takes two instructions, which L1 at its full rate leaves room for.
__device__ uint32_t steps_within(uint4 v) { return v.y - v.x + v.w - v.z; }

template <Hint kHint, bool kReads, bool kWrites>
__device__ void run_sweep(const Sweep& sweep) {
  const auto tiles = static_cast<uint32_t>(sweep.tiles.value());
  const uint32_t first =
      min(sm_id(), sweep.last_sm) * sweep.tiles_between_sms * kStreamThreads + threadIdx.x;
  uint32_t tile = sweep.tiles.divide(blockIdx.x * kStreamUnroll).remainder;
  uint32_t places[kStreamUnroll];
  uint4 vectors[kStreamUnroll];
  unrolled<kStreamUnroll>([&](int i) {
    places[i] = first + tile * kStreamThreads;
    tile = tile + 1 == tiles ? 0 : tile + 1;
    if constexpr (kReads) {
      vectors[i] = load_vector<kHint>(sweep.from + places[i]);
    } else {
      const uint32_t word = pattern_word(uint64_t{places[i]} * 4);
      vectors[i] = {word, word + kPatternStep, word + 2 * kPatternStep, word + 3 * kPatternStep};
    }
  });
  uint32_t steps = 0;
  unrolled<kStreamUnroll>([&](int i) {
    if constexpr (kWrites) store_vector<kHint>(sweep.to + places[i], vectors[i]);
    steps += steps_within(vectors[i]);
  });
  if (!kWrites && steps != 2 * kStreamUnroll * kPatternStep) *sweep.is_wrong = 1;
}

}  // namespace

#define WG_SWEEPS(hint)                                                                          \
  WG_PROBE_KERNEL read_##hint(const Sweep sweep) { run_sweep<Hint::hint, true, false>(sweep); }  \
  WG_PROBE_KERNEL write_##hint(const Sweep sweep) { run_sweep<Hint::hint, false, true>(sweep); } \
  WG_PROBE_KERNEL copy_##hint(const Sweep sweep) { run_sweep<Hint::hint, true, true>(sweep); }

WG_SWEEPS(ca)
WG_SWEEPS(cg)
WG_SWEEPS(cs)

WG_PROBE_KERNEL read_strided(const StridedRead read) {
  uint32_t differences = 0;
  unrolled<kStreamUnroll>([&](int i) {
    const uint32_t element = (blockIdx.x * kStreamUnroll + i) * kStreamThreads + threadIdx.x;
    const uint32_t word = element * read.stride_words & read.word_mask;
    differences |= load_word<Hint::cg>(read.from + word) ^ pattern_word(word);
  });
  if (differences != 0) *read.is_wrong = 1;
}

WG_PROBE_KERNEL read_cached(const Sweep sweep) {
  constexpr int kVectors = kDispatchBytes / 16 / kDispatchThreads;
  uint32_t steps = 0;
  unrolled<kVectors>([&](int i) {
    steps += steps_within(load_vector<Hint::ca>(sweep.from + (i * kDispatchThreads + threadIdx.x)));
  });
  if (steps != 2 * kVectors * kPatternStep) *sweep.is_wrong = 1;
}

}  // namespace warpgauge::memory
