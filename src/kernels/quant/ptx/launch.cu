// The ptx tier of quant/mmvq, as a program of the persistent kernel.

#include <memory>

#include "kernels/quant/ptx/batch.cuh"
#include "kernels/quant/ptx/chain_schedule.hpp"
#include "kernels/quant/ptx/launcher.cuh"
#include "kernels/quant/ptx/single.cuh"
#include "kernels/quant/tiers.hpp"

namespace warpgauge::quant {
namespace ptx {
namespace {

struct ChainProgram {
  static constexpr bool kHasOwnJobs = false;

  float* y;
  Packet* buffers;
  TaggedWord* signals;
  int buffer_packets;
  int batch;

  struct Finisher {
    struct NoOperands {};
    const ChainProgram& chain;

    /// The strips of the product that feeds share out the signals.
    [[nodiscard]] __device__ NoOperands before(const Job& job, int strip, int vector) const {
      for (int first = strip; job.role == kFeeds && first < job.count;
           first += kWarpSize * job.strips) {
        const int own = first + static_cast<int>(lane()) * job.strips;
        TaggedWord seen[1];
        await(
            seen, job.tag, [&](int) { return signal(own, vector); },
            [&](int) { return own < job.count; });
      }
      return {};
    }

    __device__ void after(const Job& job, int strip, int vector, float sum,
                          NoOperands /*none*/) const {
      const int block = vector * job.strips + strip;
      if (job.role == kFeeds)
        publish_codes(chain.buffers + (chain.buffer_packets - job.input), block, sum, job.tag + 1);
      if (job.role == kSignals && lane() == 0)
        publish(signal(job.count + strip, vector), {0, job.tag});
      chain.y[(int64_t{job.at} + block) * kStripRows + lane()] = sum;
    }

    [[nodiscard]] __device__ TaggedWord* signal(int number, int vector) const {
      return chain.signals + (number * chain.batch + vector);
    }
  };
};

/// Quantises the first stage's vectors, and clears the rest of the exchange.
__global__ void start_kernel(const float* x, Packet* exchange, int64_t packets) {
  wait_for_earlier_kernels();
  const auto i = static_cast<unsigned>(thread_in_grid());
  publish_codes(exchange, i / kBlock, x[i], 1);
  clear_exchange(exchange, threads_in_grid() / kBlock * kCodePackets, packets);
}

}  // namespace
}  // namespace ptx

Kernel ptx_kernel(const Chain& chain) {
  using namespace ptx;
  const ChainSchedule schedule = make_schedule(chain, resident_blocks());
  const auto run = [launcher = std::make_shared<const Launcher>(schedule), batch = chain.batch,
                    buffer_packets = schedule.buffer_packets,
                    packets = schedule.exchange_bytes / kPacketBytes](const Call& call,
                                                                      int window) {
    constexpr int kStartThreads = 128;
    auto* exchange = static_cast<Packet*>(call.context.workspace);
    launch(start_kernel, {call.inputs[0].count() / kStartThreads, kStartThreads}, call.context,
           call.inputs[0].as<const float>(), exchange, packets);
    const ChainProgram program{
        call.outputs[0].as<float>(), exchange,
        reinterpret_cast<TaggedWord*>(exchange + int64_t{2} * buffer_packets), buffer_packets,
        batch};
    batch == 1 ? launcher->run<Single>(program, call.context, window)
               : launcher->run<Batch>(program, call.context, window);
  };
  Kernel kernel{
      .workspace_bytes = schedule.exchange_bytes,
      .notes = {kRepackedNote, kPrefetchNote},
      .preparation = {schedule.weight_bytes(), [matrices = schedule.matrices](const Call& call) {
                        repack(matrices, call);
                      }}};
  if (chain.stages.size() > 1)
    kernel.notes.emplace_back(
        "fused: one kernel does all the stages, and each waits for the one before");
  return with_windows(kernel, run);
}

}  // namespace warpgauge::quant
