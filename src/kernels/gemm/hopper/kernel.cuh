#pragma once

// The one kernel behind all our GEMMs, with TMA and wgmma. Its parts plug in:
//
//   Form      The types, the tile's width, and the Math of the mainloop (form.cuh, multiply.cuh).
//   Schedule  Gives a block its Work, in turn (dense.cuh, experts.cu).
//   Epilogue  Takes the results (epilogues.cuh, experts.cu).
//
// Producer warps keep a ring of stages full (produce.cuh), and two groups of four warps each multiply
// 64 rows of a tile. Blocks stay for all their tiles, so the ring fills while a tile is stored.

#include "gpu/device/clusters.cuh"
#include "gpu/device/launch.cuh"
#include "kernels/gemm/hopper/epilogues.cuh"
#include "kernels/gemm/hopper/produce.cuh"

namespace warpgauge::gemm::hopper {
#ifdef STAMPS
#define STAMP(i) if (threadIdx.x == 0 && blockIdx.x == 0) stamps[i] = clock64()
#define LAB_FIRST ring.wait_until_full(); STAMP(2);
static __device__ long long stamps[8];
extern "C" void STAMPS(long long* to) { cudaMemcpyFromSymbol(to, stamps, 64); }
#else
#define STAMP(i)
#define LAB_FIRST
#endif

template <class Schedule, class Output>
struct Arguments {
  Operands in;
  Output out;
  Schedule schedule;
};

/// From `work`. It stops, and gives false, if `action` does.
template <class Schedule, class Action>
__device__ __forceinline__ bool for_each_work(const Schedule& schedule, Work work, const Action& action) {
  for (int turn = 1; work.steps > 0; work = schedule.work(turn++)) {
    if (!action(work)) return false;
  }
  return true;
}

/// The blocks that have split a tile's K deal out their accumulators, four at a time, to where the
/// stages were. Each then adds up and stores its share, always in the same order.
template <class F, class Epilogue>
__device__ __forceinline__ void add_splits(const Accumulators<F>& values, const Work& work, const Ring<F>& ring, int splits, int warp, const Epilogue& epilogue) {
  constexpr int kFours = F::kColumns / 8;
  constexpr int kStride = kWarps * kWarpSize;
  const int warps = (min(work.rows, kTileRows) + kWarpRows - 1) / kWarpRows;
  const float4* own = reinterpret_cast<const float4*>(ring.memory()) + threadIdx.x;
  const Barrier arrived(&ring.shared.has_splits);
  cluster_arrive();
  int shares = 0;
  for (int i = ring.rank.split; i < kFours; i += splits) shares += splits;
  if (threadIdx.x == 0) arrived.expect(shares * max(warps, 0) * kWarpSize * sizeof(float4));
  cluster_wait();
  STAMP(4);
  if (warp >= warps) return;
  int to = 0;
  int slot = ring.rank.split;
  unrolled<kFours>([&](int i) {
    send_to_block(to * ring.rank.pair() + ring.rank.in_pair, shared_address(own + slot * kStride), {values[4 * i], values[4 * i + 1], values[4 * i + 2], values[4 * i + 3]}, arrived.address());
    if (++to < splits) return;
    to = 0;
    slot += splits;
  });
  arrived.wait(0);
  STAMP(5);
#pragma unroll 2
  for (int i = ring.rank.split; i < kFours; i += splits, own += splits * kStride) {
    float4 sum = own[0];
    unrolled<kLargestCluster - 1>([&](int before) {
      const float4 part = before + 1 < splits ? own[(before + 1) * kStride] : float4{};
      sum = {sum.x + part.x, sum.y + part.y, sum.z + part.z, sum.w + part.w};
    });
    epilogue.store(work, i, sum);
  }
}

template <class F, class Epilogue, class Schedule, class Output>
__device__ __forceinline__ void consume(const Arguments<Schedule, Output>& args, const Work& first, Ring<F>& ring, int warp) {
  constexpr bool kKeepsTile = F::kMath == Math::direct;  // The others need those registers.
  Epilogue epilogue(args.out, ring.shared, warp);
  const bool is_whole = for_each_work(args.schedule, first, [&](const Work& work) {
    Accumulators<F> values;
    LAB_FIRST
    if (warp / 4 * wgmma::kRows >= work.rows) {
      if (kKeepsTile) epilogue.flush();
#pragma unroll 1
      for (int step = 0; step < work.steps; ++step, ring.advance()) {
        ring.wait_until_full();
        ring.release(ring.empty());
      }
      unrolled<F::kColumns / 2>([&](int i) { values[i] = 0; });
    } else if constexpr (F::kMath == Math::direct) {
      multiply_direct(values, ring, work.steps, warp / 4, epilogue);
    } else if constexpr (F::kUnpacks) {
      multiply_unpacked(values, ring, work.steps, warp, args.in.packed_bytes);
    } else {
      multiply_promoted(values, ring, work.steps, warp);
    }
    STAMP(3);
    if constexpr (Schedule::kMaySplit) {
      if (args.schedule.is_split()) {
        add_splits(values, work, ring, args.schedule.plan.splits, warp, epilogue);
        return false;
      }
    }
    epilogue.finish(work, values);
    if (!kKeepsTile) epilogue.flush();
    __syncwarp();  // Then ptxas knows that the loop is uniform.
    return true;
  });
  if (kKeepsTile && is_whole) epilogue.flush();
  wait_for_stores_to_read<0>();
  STAMP(6);
}

template <class F, class Schedule>
__device__ __forceinline__ void produce(const Operands& in, const Schedule& schedule, const Work& first, Ring<F>& ring, int role) {
  const auto keep_loading = [&](const auto& load) {
    for_each_work(schedule, first, [&](const Work& work) { return load(work), true; });
  };
  if (role == 0 && elect_one()) {
    keep_loading([&](const Work& work) {
      if constexpr (F::kUnpacks) load_packed(in, work, ring);
      else load_boxes<F, true>(in, work, ring);
    });
  } else if (role == 1 && elect_one()) {
    keep_loading([&](const Work& work) { load_boxes<F, false>(in, work, ring); });
  } else if (F::kMath == Math::scaled && role == 2) {
    keep_loading([&](const Work& work) { load_scales(in, work, ring); });
  }
  __syncwarp();
}

template <class F, class Epilogue, class Schedule>
__global__ void __launch_bounds__(F::kThreads, F::kIsSmall ? 2 : 1)
    gemm_kernel([[maybe_unused]] const __grid_constant__ Arguments<Schedule, typename Epilogue::Arguments> args) {
#if defined(__CUDA_ARCH_FEAT_SM90_ALL) || !defined(__CUDA_ARCH__)
  extern __shared__ __align__(wgmma::kAtomBytes) std::byte block_memory[];
  STAMP(0);
  const Prologue prologue;
  const Schedule& schedule = args.schedule;
  Ring<F> ring(*reinterpret_cast<Shared<F>*>(block_memory), args.in.stages, schedule.rank());
  const int warp = warp_in_block();
  if (threadIdx.x < kMostStages) {
    ring.barriers.init(threadIdx.x, F::kMath == Math::scaled ? 2 + kWarpSize : 2, kWarps * ring.rank.pair());
  } else if (threadIdx.x == kWarpSize) {
    if (!F::kUnpacks) prefetch_map(args.in.a_map);
    prefetch_map(args.in.b_map);
    if (!F::kIsSwapped) prefetch_map(args.out.map);
  } else if (threadIdx.x == 2 * kWarpSize) {
    Barrier(&ring.shared.has_splits).init();
  }
  Work first = Schedule::kIsInMemory ? Work{} : schedule.work(0);
  __syncthreads();
  if (ring.rank.pair() > 1) meet_cluster();
  STAMP(7);
  prologue.wait();
  STAMP(1);
  if (Schedule::kIsInMemory) first = schedule.work(0);
  if (warp >= kWarps) {
    if (!F::kIsSmall) wgmma::give_registers<40>();
    produce(args.in, schedule, first, ring, warp - kWarps);
    if (schedule.is_split()) meet_cluster();  // That of add_splits() counts all threads.
  } else {
    if (!F::kIsSmall) wgmma::take_registers<232>();
    consume<F, Epilogue>(args, first, ring, warp);
  }
  // The other block may still be arriving at our barriers.
  if (ring.rank.pair() > 1 && !schedule.is_split()) meet_cluster();
#endif
}

/// With as many stages as fit in a block's share of an SM.
template <class F, class Epilogue, class Schedule>
void launch_gemm(Arguments<Schedule, typename Epilogue::Arguments> args, int blocks, int blocks_per_sm, const LaunchContext& context) {
  constexpr int kReservedBytes = 1024;  // By CUDA, for each block.
  const int room_bytes = (current_gpu().shared_bytes + kReservedBytes) / blocks_per_sm - kReservedBytes - static_cast<int>(sizeof(Shared<F>));
  const int stages = std::min(room_bytes / F::kStageBytes, Shared<F>::kStages);
  args.in.stages = stages;
  launch(gemm_kernel<F, Epilogue, Schedule>, {blocks, F::kThreads, args.schedule.cluster(), static_cast<int>(sizeof(Shared<F>)) + stages * F::kStageBytes}, context, args);
}

}  // namespace warpgauge::gemm::hopper
