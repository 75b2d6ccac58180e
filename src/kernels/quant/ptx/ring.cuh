#pragma once

// A block's shared memory in the persistent kernel, and the warp that keeps its ring full.

#include "gpu/device/pipeline.cuh"
#include "gpu/device/tagged.cuh"
#include "kernels/quant/blocks.cuh"
#include "kernels/quant/ptx/schedule.hpp"

// Offsets within a tile or a row fit in 32 bits, and 64 would cost instructions.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace warpgauge::quant::ptx {

struct Arguments {
  const Job* jobs;
  const std::byte* weights;
  Packet* exchange;
  int job_count;
  int batch;
  int slots;
  /// The most pieces on their way at once. More only fill the queues in which the activations then
  /// wait.
  int window;
  bool has_tma;
};

/// The ring follows them.
struct alignas(128) Barriers {
  PipelineBarriers<kMostSlots> ring;
  PipelineBarriers<kFinishers> sums;
};

__device__ inline unsigned lane() { return threadIdx.x % kWarpSize; }

/// The same value, whose origin ptxas cannot see. So it keeps it in a register, where it would read
/// a special register again in each turn of a loop, and works out nothing from it in advance.
__device__ inline unsigned opaque(unsigned value) {
  return __shfl_sync(kAllLanes, value, static_cast<int>(lane()));
}

__device__ __forceinline__ void arrive_as_warp(Barrier barrier) {
  __syncwarp();
  if (lane() == 0) barrier.arrive();
}

/// One warp's place in shared memory.
struct Place {
  const Arguments& args;
  Barriers& barriers;
  std::byte* memory;
  int batch;
  Pipeline<kMostSlots> ring{barriers.ring};
  Pipeline<kFinishers> sums{barriers.sums};

  [[nodiscard]] __device__ std::byte* piece() const { return memory + ring.stage * kPieceBytes; }

  [[nodiscard]] __device__ float* partials(unsigned vector, unsigned warp) const {
    return reinterpret_cast<float*>(memory + args.slots * kPieceBytes) +
           ((sums.stage * kMultipliers + warp) * batch + vector) * kPartialStride;
  }

  [[nodiscard]] __device__ Job* jobs() const {
    return reinterpret_cast<Job*>(memory + args.slots * kPieceBytes + partial_bytes(batch));
  }

  /// For the program's own jobs.
  [[nodiscard]] __device__ std::byte* scratch() const {
    return reinterpret_cast<std::byte*>(jobs() + args.job_count);
  }

  /// Every multiplier passes every piece, since a barrier tells only one phase from the next.
  __device__ __forceinline__ void release_piece() {
    arrive_as_warp(ring.empty());
    ring.advance(args.slots);
  }

  __device__ void next_sums() { sums.advance(sum_buffers(batch)); }
};

/// Of this block.
__device__ __forceinline__ int first_strip(const Job& job) {
  const int first = static_cast<int>(blockIdx.x) - job.first_block;
  return first < 0 ? first + static_cast<int>(gridDim.x) : first;
}

/// Calls `action(strip)` for those of this block.
template <class Action>
__device__ __forceinline__ void for_each_strip(const Job& job, const Action& action) {
#pragma unroll 1
  for (int strip = first_strip(job); strip < job.strips; strip += static_cast<int>(gridDim.x))
    action(strip);
}

class Fetcher {
 public:
  __device__ explicit Fetcher(const Place& place)
      : place_(place), oldest_(place.ring), weights_(place.args.weights) {}

  /// The products' weights lie one after another.
  __device__ __forceinline__ void fetch_product(const Job& job) {
    const Sizes sizes = sizes_of(job);
    const int strip_bytes = job.units * sizes.unit_bytes;
    const int piece_bytes = sizes.units_in_piece * sizes.unit_bytes;
    for_each_strip(job, [&](int strip) {
      const std::byte* from = weights_ + int64_t{strip} * strip_bytes;
      for (int at = 0; at < strip_bytes; at += piece_bytes) {
        fetch_runs(1, min(piece_bytes, strip_bytes - at), [&](int) { return from + at; });
      }
    });
    skip(job, int64_t{job.strips} * job.units);
  }

  /// A strip whose units lie apart. `place(unit)` counts units from the start of the job's weights.
  template <class PlaceOf>
  __device__ __forceinline__ void gather_strip(const Job& job, const PlaceOf& place) {
    const Sizes sizes = sizes_of(job);
    for (int first = 0; first < job.units; first += sizes.units_in_piece) {
      const int count = min(sizes.units_in_piece, job.units - first);
      const int64_t own = place(first + min(static_cast<int>(lane()), count - 1));
      const bool is_one_run =
          __all_sync(kAllLanes, own - min(static_cast<int>(lane()), count - 1) ==
                                    __shfl_sync(kAllLanes, own, 0)) != 0;
      fetch_runs(is_one_run ? 1 : count, sizes.unit_bytes * (is_one_run ? count : 1), [&](int run) {
        return weights_ + __shfl_sync(kAllLanes, own, run) * sizes.unit_bytes;
      });
    }
  }

  /// Moves past a job's weights.
  __device__ __forceinline__ void skip(const Job& job, int64_t units) {
    weights_ += units * sizes_of(job).unit_bytes;
  }

  /// Fills a piece with the copy_async() calls that `copy(address)` makes.
  template <class Copy>
  __device__ __forceinline__ void fetch_with(const Copy& copy) {
    copy(take_slot());
    hold_for_copies(place_.ring.full());
    arrive_as_warp(place_.ring.full());
    place_.ring.advance(place_.args.slots);
  }

  /// A thread must outlive its copies.
  __device__ __forceinline__ void drain() {
    while (on_their_way_ > 0) wait_for_oldest();
  }

 private:
  struct Sizes {
    int unit_bytes;
    int units_in_piece;
  };

  __device__ __forceinline__ static Sizes sizes_of(const Job& job) {
    Sizes sizes{};
    with_format(job.format, [&](auto tag) {
      constexpr Sizes kSizes{unit_bytes(decltype(tag)::value),
                             units_in_piece(decltype(tag)::value)};
      sizes = kSizes;
    });
    return sizes;
  }

  /// The phase cannot end before this thread's copies so far have. It is not an arrival.
  __device__ static void hold_for_copies([[maybe_unused]] Barrier full) {
    WG_SINCE_SM80(
        asm volatile("cp.async.mbarrier.arrive.shared.b64 [%0];" ::"r"(full.address()) : "memory"));
  }

  __device__ __forceinline__ void wait_for_oldest() {
    oldest_.wait_until_full();
    oldest_.advance(place_.args.slots);
    --on_their_way_;
  }

  __device__ __forceinline__ uint32_t take_slot() {
    if (on_their_way_ == place_.args.window) wait_for_oldest();
    ++on_their_way_;
    place_.ring.wait_until_empty();
    __syncwarp();
    return shared_address(place_.piece());
  }

  /// Fills a piece with `count` runs of so many bytes, which start at `start(run)`.
  template <class Start>
  __device__ __forceinline__ void fetch_runs(int count, uint32_t bytes, const Start& start) {
    if (!place_.args.has_tma) {
      return fetch_with([&](uint32_t to) {
        for (int run = 0; run < count; ++run, to += bytes) {
          const std::byte* from = start(run);
          for (unsigned at = lane() * kVectorBytes; at < bytes; at += kWarpSize * kVectorBytes)
            copy_async(to + at, from + at);
          __syncwarp();
        }
      });
    }
    const uint32_t to = take_slot();
    if (elect_one()) place_.ring.full().expect(count * bytes);
#pragma unroll 1
    for (int run = 0; run < count; ++run) {
      const std::byte* from = start(run);
      if (elect_one()) load_bulk(to + run * bytes, from, bytes, place_.ring.full());
    }
    place_.ring.advance(place_.args.slots);
  }

  Place place_;
  Pipeline<kMostSlots> oldest_;
  const std::byte* weights_;
  int on_their_way_ = 0;
};

}  // namespace warpgauge::quant::ptx
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
