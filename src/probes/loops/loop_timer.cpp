#include "probes/loops/loop_timer.hpp"

#include <algorithm>
#include <array>

#include "core/numbers.hpp"
#include "gpu/host/check.hpp"
#include "gpu/host/devices.hpp"
#include "probes/pattern.hpp"

namespace warpgauge::loops {
namespace {

constexpr int64_t kValueBytes = kMiB;
constexpr int64_t kOutputBytes = 4 * kMiB;
constexpr double kLapCycles = 200'000;

/// Of shared memory, so that a second block does not fit.
int most_of_an_sm_bytes() { return whole_sm_bytes() / 4 * 3; }

/// With three times the steps, a loop that takes about as long is bound by something else.
double excess(double of_long, double of_short) {
  if (of_long < 1.2 * of_short) throw WrongResult("the longer loop took hardly any longer");
  return of_long - of_short;
}

}  // namespace

CompiledLoops compile(ProbeContext& context, std::vector<Loop> loops) {
  return {std::move(loops), compute_capability(), [&] { context.report_progress(); }};
}

Proof worst_of(std::initializer_list<Proof> proofs) {
  const auto* failed =
      std::ranges::find_if(proofs, [](const Proof& proof) { return proof.status != Status::ok; });
  return failed != proofs.end() ? *failed : *proofs.begin();
}

LoopTimer::LoopTimer(ProbeContext& context, const CompiledLoops& loops, size_t index,
                     const Placement& placement, std::span<const uint64_t> values)
    : context_(context),
      short_(loops.function(index, false)),
      long_(loops.function(index, true)),
      steps_(static_cast<int>(loops.loop(index).steps.size())),
      more_steps_(loops.loop(index).more_steps()),
      laps_(placement.contends ? 1 : 2),
      grid_{placement.blocks, dim3(placement.threads), placement.cluster, most_of_an_sm_bytes()} {
  const int64_t scratch_bytes =
      std::max(kMiB, int64_t{context.device().sms} * 1024 * kScratchBytes);
  std::byte* memory = context.rig().arena.at_least(kValueBytes + kOutputBytes + scratch_bytes);
  job_ = {.values = memory,
          .scratch = memory + kValueBytes + kOutputBytes,
          .outputs = memory + kValueBytes,
          .setting = placement.setting};
  check(cudaMemcpyAsync(memory, values.data(), values.size_bytes(), cudaMemcpyHostToDevice,
                        context.stream()),
        "writing the operands");
  clear(context, memory + kValueBytes, kOutputBytes + scratch_bytes);
}

LoopTimer::Lap LoopTimer::run(bool is_long, int rounds, int laps) {
  const std::span<int64_t> of_block = context_.readout<int64_t>(grid_.blocks);
  job_.cycles = of_block.data();
  job_.rounds = rounds;
  job_.laps = laps;
  const double time_us = context_.rig().time_us(
      [&] { (is_long ? long_ : short_).launch(context_.stream(), grid_, job_); });
  if (std::ranges::min(of_block) <= 0)
    throw WrongResult("a block did not reach the end of its loop");
  return {static_cast<double>(std::ranges::max(of_block)), time_us};
}

int LoopTimer::rounds_for(double cycles) {
  if (cycles_per_round_ == 0) cycles_per_round_ = run(true, 1, laps_).cycles;
  return static_cast<int>(std::clamp(cycles / cycles_per_round_, 1.0, 1e8));
}

double LoopTimer::cycles_per_step() {
  const int rounds = rounds_for(kLapCycles);
  return excess(run(true, rounds, laps_).cycles, run(false, rounds, laps_).cycles) / rounds /
         more_steps_;
}

LoopTimer::Lap LoopTimer::one_step() {
  const int rounds = rounds_for(10 * kLapCycles);
  const Lap of_long = run(true, rounds, 1);
  const Lap of_short = run(false, rounds, 1);
  const double steps = static_cast<double>(rounds) * more_steps_;
  return {excess(of_long.cycles, of_short.cycles) / steps,
          excess(of_long.time_us, of_short.time_us) / steps};
}

Reading LoopTimer::latency() {
  return context_.sample(metric::kCycles, [&] { return cycles_per_step(); });
}

Reading LoopTimer::throughput(double per_thread) {
  return context_.sample(metric::kPerClock,
                         [&] { return per_thread * grid_.threads.x / cycles_per_step(); });
}

Reading LoopTimer::gross_throughput() {
  const int rounds = rounds_for(kLapCycles);
  const double operations = static_cast<double>(rounds) * steps_ * grid_.threads.x;
  return context_.sample(metric::kPerClock,
                         [&] { return operations / run(true, rounds, laps_).cycles; });
}

Reading LoopTimer::card_throughput(double per_thread, const char* rate) {
  Reading reading = throughput(per_thread);
  std::array steps{one_step(), one_step(), one_step()};
  std::ranges::sort(steps, {}, &Lap::time_us);
  const Lap& step = steps[1];
  reading.metrics[rate] =
      per_thread * grid_.threads.x * static_cast<double>(grid_.blocks) / step.time_us / 1e3;
  reading.metrics[kLoadedClock] = step.cycles / step.time_us;
  return reading;
}

LoopTimer::Burst LoopTimer::burst(double cycles) {
  const int rounds = rounds_for(cycles);
  const Lap lap = run(true, rounds, 1);
  return {static_cast<double>(rounds) * steps_, lap.cycles, lap.time_us};
}

std::vector<uint64_t> LoopTimer::outputs_of_one_round(size_t count) {
  run(false, 1, 1);
  std::vector<uint64_t> outputs(count);
  check(cudaMemcpyAsync(outputs.data(), job_.outputs, count * sizeof(uint64_t),
                        cudaMemcpyDeviceToHost, context_.stream()),
        "reading the results");
  context_.rig().stream.synchronize();
  return outputs;
}

}  // namespace warpgauge::loops
