#pragma once

// The one kernel behind all our GEMMs, with TMA and wgmma. Its parts plug in:
//
//   Form      The types, the tile's width, and the Math of the mainloop (form.cuh, multiply*.cuh).
//   Schedule  Gives a block its Work, in turn (dense.cuh, grouped.cuh).
//   Epilogue  Takes the results (epilogues.cuh, grouped.cuh).
//
// Producer warps keep a ring of stages full (produce.cuh), and two groups of four warps each
// multiply 64 rows of a tile. Blocks stay for all their tiles, so the ring fills while a tile is
// stored. Where tiles are few, several blocks share one, each with a part of K (splits.cuh).

#include "gpu/device/clusters.cuh"
#include "gpu/device/launch.cuh"
#include "kernels/gemm/hopper/epilogues.cuh"
#include "kernels/gemm/hopper/multiply_packed.cuh"
#include "kernels/gemm/hopper/produce.cuh"
#include "kernels/gemm/hopper/splits.cuh"

namespace warpgauge::gemm::hopper {

template <class Schedule, class Output>
struct Arguments {
  Operands in;
  Output out;
  Schedule schedule;
};

template <class F, class Epilogue>
__device__ __forceinline__ void multiply(Accumulators<F>& values, Ring<F>& ring, const Work& work,
                                         int warp, const Operands& in, Epilogue& epilogue) {
  if constexpr (F::kMath == Math::direct) {
    multiply_direct(values, ring, work.steps, warp / 4, epilogue);
  } else if constexpr (F::kUnpacks) {
    const unsigned groups = (in.packed_bytes - kPackedBytes) / kPackedGroupBytes;
    if constexpr (F::kColumns > 16) {
      multiply_packed(values, ring, work.steps, warp, groups);
    } else if (groups <= 2) {
      multiply_packed_narrow<F, 1>(values, ring, work.steps, warp, groups);
    } else {
      multiply_packed_narrow<F, 2>(values, ring, work.steps, warp, groups);
    }
  } else {
    multiply_promoted(values, ring, work.steps, warp);
  }
}

template <class F, class Epilogue, class Schedule, class Output>
__device__ __forceinline__ void consume(const Arguments<Schedule, Output>& args, Ring<F>& ring,
                                        int warp) {
  constexpr bool kKeepsTile = F::kMath == Math::direct;  // The others need those registers.
  const Schedule& schedule = args.schedule;
  Epilogue epilogue(args.out, ring.shared, warp);
  if (Schedule::kIsInMemory) wait_for_earlier_kernels();
  Work work = schedule.work(0);
  wait_for_earlier_kernels();
  for (int turn = 1; work.steps > 0; work = schedule.work(turn++)) {
    Accumulators<F> values;
    if (warp / 4 * wgmma::kRows >= work.rows) {
      if (kKeepsTile) epilogue.flush();
      pass_over(ring, work.steps);
      if (schedule.is_split()) return meet_cluster();
      continue;
    }
    multiply(values, ring, work, warp, args.in, epilogue);
    // A block that splits K has one tile. Apart from the loop, ptxas can keep that uniform.
    if (schedule.is_split()) {
      if (!schedule.add_parts(values, ring, warp, warp * kWarpRows < work.rows)) return;
      epilogue.finish(work, values);
      epilogue.flush();
      wait_for_stores_to_read<0>();
      return;
    }
    epilogue.finish(work, values);
    if (!kKeepsTile) epilogue.flush();
    __syncwarp();  // Then ptxas knows that the loop is uniform.
    if (schedule.is_last(turn)) break;
  }
  if (kKeepsTile) epilogue.flush();
  wait_for_stores_to_read<0>();
}

template <class F, class Schedule>
__device__ __forceinline__ void produce(const Operands& in, const Schedule& schedule,
                                        const Work& first, Ring<F>& ring, int role) {
  const auto keep_loading = [&](const auto& load) {
    int turn = 1;
    for (Work work = first; work.steps > 0; work = schedule.work(turn++)) load(work);
  };
  if (role == 0 && elect_one()) {
    keep_loading([&](const Work& work) {
      if constexpr (F::kUnpacks)
        load_packed(in, work, ring);
      else
        load_boxes<F, true>(in, work, ring);
    });
    // The block must stay until the other of its pair has arrived at our barriers for the last
    // time.
    for (unsigned i = 0; !F::kUnpacks && ring.rank.pair() > 1 && i < ring.stages;
         ++i, ring.advance())
      ring.wait_until_empty();
  } else if (!F::kUnpacks && role == 1 && elect_one()) {
    keep_loading([&](const Work& work) { load_boxes<F, false>(in, work, ring); });
  } else if (F::kMath == Math::scaled && role == 2) {
    keep_loading([&](const Work& work) { load_scales(in, work, ring); });
  }
  __syncwarp();
}

/// Each consumer warp does a share, while the producers work out their first tile.
template <class F, class Output>
__device__ __forceinline__ void set_up(const Operands& in, const Output& out, Ring<F>& ring,
                                       int warp) {
  if (!elect_one()) return;
  if (warp == kWarps - 1 && !F::kUnpacks) prefetch_map(in.a_map);
  if (warp == kWarps - 2) prefetch_map(in.b_map);
  if (warp == kWarps - 3 && !F::kUnpacks) prefetch_map(out.map);
  for (int stage = warp; stage < Shared<F>::kStages; stage += kWarps) {
    Barrier(&ring.barriers.full[stage]).init_unfenced(F::kArrivals);
    Barrier(&ring.barriers.empty[stage]).init_unfenced(ring.releases());
  }
  Barrier(&ring.shared.has_splits[warp]).init();
}

template <class F, class Epilogue, class Schedule>
__global__ void __launch_bounds__(F::kThreads, F::kMostOnSm) gemm_kernel(
    [[maybe_unused]] const __grid_constant__ Arguments<Schedule, typename Epilogue::Arguments>
        args) {
#if defined(__CUDA_ARCH_FEAT_SM90_ALL) || !defined(__CUDA_ARCH__)
  extern __shared__ __align__(wgmma::kAtomBytes) std::byte block_memory[];
  const Prologue lets_the_next_kernel_start;
  const Schedule& schedule = args.schedule;
  Ring<F> ring(*reinterpret_cast<Shared<F>*>(block_memory), args.in.stages, schedule.rank());
  const int warp = warp_in_block();
  const auto meet = [&] {
    __syncwarp();
    NamedBarrier{0, F::kThreads}.sync();
    if (ring.rank.pair() > 1) meet_cluster();
  };
  if (warp >= kWarps) {
    if (!F::kIsSmall) wgmma::give_registers<40>();
    if (Schedule::kIsInMemory) wait_for_earlier_kernels();
    const Work first = schedule.work(0);
    meet();
    produce(args.in, schedule, first, ring, warp - kWarps);
    if (schedule.is_split()) meet_cluster();  // That of add_splits() counts all threads.
  } else {
    set_up(args.in, args.out, ring, warp);
    meet();
    if (!F::kIsSmall) wgmma::take_registers<232>();
    consume<F, Epilogue>(args, ring, warp);
  }
#endif
}

/// With as many stages as fit in a block's share of an SM.
template <class F, class Epilogue, class Schedule>
void launch_gemm(Arguments<Schedule, typename Epilogue::Arguments> args, int blocks,
                 int blocks_per_sm, const LaunchContext& context) {
  constexpr int kReservedBytes = 1024;  // By CUDA, for each block.
  const int room_bytes = (current_gpu().shared_bytes + kReservedBytes) / blocks_per_sm -
                         kReservedBytes - static_cast<int>(sizeof(Shared<F>));
  const int stages = std::min(room_bytes / F::kStageBytes, Shared<F>::kStages);
  args.in.stages = stages;
  launch(gemm_kernel<F, Epilogue, Schedule>,
         {blocks, F::kThreads, args.schedule.cluster(),
          static_cast<int>(sizeof(Shared<F>)) + stages * F::kStageBytes},
         context, args);
}

}  // namespace warpgauge::gemm::hopper
