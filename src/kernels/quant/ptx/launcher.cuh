#pragma once

// The host's side of the persistent kernel.

#include "gpu/host/handles.hpp"
#include "kernels/quant/ptx/kernel.cuh"
#include "measure/spec/benchmark.hpp"

namespace warpgauge::quant::ptx {

constexpr const char* kRepackedNote = "weights repacked at load time, in the same bytes";
constexpr const char* kPrefetchNote =
    "the weights are constant, and are fetched before the call ahead has ended";

/// The blocks of a launch. Throws an unsupported error on a card that cannot run it.
inline int resident_blocks() {
  if (current_gpu().capability < 80) throw unsupported_error("its mma and its copies need sm_80");
  return current_gpu().sms;
}

/// Clears the tags of the exchange from packet `first` on, with all threads of a grid.
__device__ inline void clear_exchange(Packet* exchange, int64_t first, int64_t end) {
  for (int64_t i = first + thread_in_grid(); i < end; i += threads_in_grid()) exchange[i] = {};
}

class Launcher {
 public:
  /// The program's own jobs get `scratch_bytes` of shared memory.
  explicit Launcher(const Schedule& schedule, int scratch_bytes = 0)
      : jobs_(std::ssize(schedule.jobs) * int64_t{sizeof(Job)}),
        job_count_(static_cast<int>(schedule.jobs.size())),
        batch_(schedule.batch),
        slots_(schedule.slots(current_gpu().shared_bytes - scratch_bytes - kBarrierBytes)),
        grid_{schedule.blocks, kThreads, 1,
              kBarrierBytes + slots_ * kPieceBytes + schedule.other_bytes() + scratch_bytes} {
    check(cudaMemcpy(jobs_.data(), schedule.jobs.data(), jobs_.size_bytes(), cudaMemcpyDefault),
          "copying a schedule");
    check(cudaDeviceSynchronize(), "copying a schedule");
  }

  /// The exchange is at the start of the workspace, and the kernel before must have cleared it.
  template <template <Format> class Products, class Program>
  void run(const Program& program, const LaunchContext& context, int window) const {
    const Arguments args{
        .jobs = reinterpret_cast<const Job*>(jobs_.data()),
        .weights = static_cast<const std::byte*>(context.prepared),
        .exchange = static_cast<Packet*>(context.workspace),
        .job_count = job_count_,
        .batch = batch_,
        .slots = slots_,
        .window = std::min(window, slots_),
        .has_tma = context.clusters && current_gpu().has_hopper_features,
    };
    launch(persistent_kernel<Products, Program>, grid_, context, args, program);
  }

 private:
  static constexpr int kBarrierBytes = sizeof(Barriers);

  DeviceBuffer jobs_;
  int job_count_;
  int batch_;
  int slots_;
  Grid grid_;
};

/// A kernel for each window of the fetcher that is worth trying, from `launch(call, window)`.
template <class Launch>
Kernel with_windows(const Kernel& kernel, const Launch& launch) {
  const auto with = [&](int window) {
    Kernel one = kernel;
    one.launch = [=](const Call& call) { launch(call, window); };
    return one;
  };
  Kernel first = with(2);
  for (const int window : {3, 4, 6}) first.candidates.push_back(with(window));
  return first;
}

}  // namespace warpgauge::quant::ptx
