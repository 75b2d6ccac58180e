#pragma once

// One kernel does a whole list of jobs, with a block on each SM. Its warps have three parts:
//
//   Fetcher     One keeps a ring of weights in shared memory full. Weights depend on nothing, so
//               DRAM stays busy while the others wait for their activations.
//   Multiplier  Sixteen share a strip's columns, and leave their sums in shared memory.
//   finish()    Three add those up, and publish what the next stage needs.
//
// Blocks never meet: each warp polls the tagged values that it needs (gpu/device/tagged.cuh).
// A Program says what the results are for. It has:
//
//   Finisher           Made from it in each finishing warp, where a lane has a row of the strip.
//     before(job, strip, vector)               Fetches operands while the strip is multiplied.
//     after(job, strip, vector, sum, operands)
//   kHasOwnJobs        If so, the multipliers call work(job, place, warp) for a JobKind::own, and
//   Supplier           made in the fetching warp, has fetch(job, fetcher) for every job.

#include "kernels/quant/ptx/activations.cuh"
#include "kernels/quant/ptx/ring.cuh"

// Offsets within a tile or a row fit in 32 bits, and 64 would cost instructions.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace warpgauge::quant::ptx {

constexpr int kThreads = (kMultipliers + kFinishers + 1) * kWarpSize;

template <Format kFormat, class Products>
class Multiplier {
 public:
  __device__ Multiplier(Place& place, int warp) : place_(place), warp_(warp) {}

  /// Does the jobs from `i` on while they are products in this format, and gives the first that is
  /// not.
  __device__ __forceinline__ int run(int i) {
    for (; i < place_.args.job_count; ++i) {
      const Job job = place_.jobs()[i];
      if (job.format != kFormat || job.kind != JobKind::product) break;
      if (job.input != input_ || job.tag != tag_) loaded_unit_ = -1;
      input_ = job.input;
      tag_ = job.tag;
      if constexpr (kUnits == kMultipliers && !Products::kTakesBatches) {
        if (job.units <= kUnits) {
          multiply_short_strips(job);
          continue;
        }
      }
      for_each_strip(job, [&](int) { multiply_strip(job.units); });
    }
    return i;
  }

 private:
  static constexpr int kUnits = units_in_piece(kFormat);

  [[nodiscard]] __device__ __forceinline__ Activations activations(int units) const {
    return {place_.args.exchange + input_, tag_, static_cast<unsigned>(units),
            static_cast<unsigned>(place_.batch)};
  }

  /// Strips of one piece each. Instructions bound these, so their loop decides nothing.
  __device__ __forceinline__ void multiply_short_strips(const Job& job) {
    const bool has_work = warp_ < job.units;
    if (has_work && loaded_unit_ != warp_ && first_strip(job) < job.strips) {
      products_.load(activations(job.units), warp_);
      loaded_unit_ = warp_;
    }
    for_each_strip(job, [&](int) {
      place_.ring.wait_until_full();
      if (has_work) products_.add(place_.piece() + warp_ * unit_bytes(kFormat));
      place_.release_piece();
      hand_in();
    });
  }

  __device__ __forceinline__ void multiply_strip(int units) {
#pragma unroll 1
    for (int first = 0; first < units; first += kUnits, place_.release_piece()) {
      const int in_piece = (warp_ - first) & (kMultipliers - 1);
      const int unit = first + in_piece;
      const bool has_work = in_piece < kUnits && unit < units;
      // Up to a width of 4,096 a warp has one unit, whose activations stay for the whole stage.
      if (has_work && unit != loaded_unit_) {
        products_.load(activations(units), unit);
        loaded_unit_ = unit;
      }
      place_.ring.wait_until_full();
      if (has_work) products_.add(place_.piece() + in_piece * unit_bytes(kFormat));
    }
    hand_in();
  }

  __device__ __forceinline__ void hand_in() {
    place_.sums.wait_until_empty();
    products_.hand_in(place_.partials(0, warp_), place_.batch);
    arrive_as_warp(place_.sums.full());
    place_.next_sums();
  }

  Place& place_;
  int warp_;
  int input_ = 0;
  uint32_t tag_ = 0;
  int loaded_unit_ = -1;
  Products products_{opaque(lane())};
};

template <template <Format> class Products, class Program>
__device__ __forceinline__ void multiply(Place place, const Program& program, int warp) {
  for (int i = 0; i < place.args.job_count;) {
    const Job job = place.jobs()[i];
    if (job.kind == JobKind::product) {
      with_format(job.format, [&](auto tag) {
        constexpr Format kFormat = decltype(tag)::value;
        if constexpr (Products<kFormat>::kExists)
          i = Multiplier<kFormat, Products<kFormat>>(place, warp).run(i);
      });
      continue;
    }
    if constexpr (Program::kHasOwnJobs) {
      if (job.kind == JobKind::own) program.work(job, place, warp);
    }
    ++i;
  }
}

/// A warp's part of one strip: every third vector from `first`. It has all their operands before it
/// waits for the sums.
template <class Finisher>
__device__ __forceinline__ void finish_strip(const Place& place, Finisher& finisher, const Job& job,
                                             int strip, int first) {
  constexpr int kMost = (kMostBatch + kFinishers - 1) / kFinishers;
  const int batch = place.batch;
  const bool is_product = job.kind == JobKind::product;
  decltype(finisher.before(job, 0, 0)) operands[kMost]{};
#pragma unroll 1
  for (int vector = first + (batch - 1 - first) / kFinishers * kFinishers; vector >= 0;
       vector -= kFinishers) {
    unrolled<kMost - 1>([&](int i) { operands[kMost - 1 - i] = operands[kMost - 2 - i]; });
    operands[0] = finisher.before(job, strip, vector);
  }
  if (is_product) place.sums.wait_until_full();
#pragma unroll 1
  for (int vector = first; vector < batch; vector += kFinishers) {
    float sum = 0;
    if (is_product) {
      sum = fold_pairs<kMultipliers>([&](int from) { return place.partials(vector, from)[lane()]; },
                                     [](float a, float b) { return a + b; });
      if (vector + kFinishers >= batch) arrive_as_warp(place.sums.empty());
    }
    finisher.after(job, strip, vector, sum, operands[0]);
    unrolled<kMost - 1>([&](int i) { operands[i] = operands[i + 1]; });
  }
}

/// With one vector, the warps take the strips in turn.
template <class Program>
__device__ __forceinline__ void finish(Place place, const Program& program, int warp) {
  const int batch = place.batch;
  typename Program::Finisher finisher{program};
  for (int i = 0; i < place.args.job_count; ++i) {
    const Job job = place.jobs()[i];
    if (job.kind == JobKind::own) continue;
    auto turn = static_cast<int>(place.sums.stage);
    for_each_strip(job, [&](int strip) {
      if (batch == 1 ? turn == warp : warp < batch) {
        finish_strip(place, finisher, job, strip, batch == 1 ? 0 : warp);
      }
      if (job.kind == JobKind::product) place.next_sums();
      turn = turn + 1 == kFinishers ? 0 : turn + 1;
    });
  }
}

template <class Program>
__device__ __forceinline__ void fetch(const Place& place, const Program& program,
                                      const Prologue& prologue) {
  Fetcher fetcher(place);
  if constexpr (Program::kHasOwnJobs) {
    typename Program::Supplier supplier(program, place);
    for (int i = 0; i < place.args.job_count; ++i) {
      const Job job = place.jobs()[i];
      if (job.kind == JobKind::own) prologue.wait();  // Only the weights are constant.
      supplier.fetch(job, fetcher);
    }
  } else {
    for (int i = 0; i < place.args.job_count; ++i) fetcher.fetch_product(Job(place.jobs()[i]));
  }
  fetcher.drain();
}

template <template <Format> class Products, class Program>
__global__ void __launch_bounds__(kThreads, 1)
    persistent_kernel(const __grid_constant__ Arguments args,
                      const __grid_constant__ Program program) {
  extern __shared__ __align__(128) std::byte block_memory[];
  const Prologue prologue;
  // Its address stays in a register, and its alignment is still known.
  const unsigned line = uniform(static_cast<int>(shared_address(block_memory) / 128 + lane()));
  auto* memory =
      static_cast<std::byte*>(__builtin_assume_aligned(__cvta_shared_to_generic(line * 128), 128));
  Barriers& barriers = *reinterpret_cast<Barriers*>(memory);
  const Place place{args, barriers, memory + sizeof(Barriers),
                    Products<Format::f16>::kTakesBatches ? args.batch : 1};
  if (threadIdx.x < static_cast<unsigned>(args.slots))
    barriers.ring.init(threadIdx.x, 1, kMultipliers);
  if (threadIdx.x < kFinishers)
    barriers.sums.init(threadIdx.x, kMultipliers, min(args.batch, kFinishers));
  for (unsigned i = threadIdx.x; i < static_cast<unsigned>(args.job_count); i += kThreads)
    place.jobs()[i] = args.jobs[i];
  __syncthreads();
  const int warp = warp_in_block();
  if (warp == kMultipliers + kFinishers) return fetch(place, program, prologue);
  prologue.wait();
  if (warp < kMultipliers) return multiply<Products>(place, program, warp);
  finish(place, program, warp - kMultipliers);
}

}  // namespace warpgauge::quant::ptx
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
