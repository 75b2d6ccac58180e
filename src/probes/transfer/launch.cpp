// What it costs to start a kernel, on the GPU and on the host.

#include <optional>

#include "core/format.hpp"
#include "core/statistics.hpp"
#include "core/stopwatch.hpp"
#include "gpu/host/check.hpp"
#include "measure/spec/axes.hpp"
#include "probes/pattern.hpp"
#include "probes/probe_kernel.hpp"

namespace warpgauge::transfer {
namespace {

constexpr int kChain = 200;

const ProbeKernel kPlain("launch", "count_launch", {});
const ProbeKernel kDependent("launch", "count_launch",
                             {Expectation::Scope::kernel, {{"ACQBULK", 1}, {"PREEXIT", 1}}, 90});

/// Launches of a one-thread kernel, each of which depends on the one before.
class Launches {
 public:
  Launches(ProbeContext& context, int* counter, int count, bool in_graph, bool is_dependent)
      : stream_(context.stream()), counter_(counter), count_(count), is_dependent_(is_dependent) {
    if (in_graph) graph_.emplace(stream_, [&] { one_by_one(); });
  }

  void enqueue() {
    graph_ ? graph_->launch(stream_) : one_by_one();
    total_ += count_;
  }

  [[nodiscard]] int total() const { return total_; }

 private:
  void one_by_one() const {
    for (int i = 0; i < count_; ++i)
      kPlain.function().launch(stream_, {1, 1}, counter_, is_dependent_);
  }

  cudaStream_t stream_;
  int* counter_;
  int count_;
  bool is_dependent_;
  std::optional<Graph> graph_;
  int total_ = 0;
};

Reading read_launches(ProbeContext& context, bool in_graph, bool is_dependent) {
  Rig& rig = context.rig();
  std::byte* counter = rig.arena.at_least(sizeof(int));
  clear(context, counter, sizeof(int));
  Launches chain(context, reinterpret_cast<int*>(counter), kChain, in_graph, is_dependent);
  Launches one(context, reinterpret_cast<int*>(counter), 1, in_graph, is_dependent);
  chain.enqueue();

  std::vector<double> host_us;
  const auto enqueue = [&] {
    const Stopwatch stopwatch;
    chain.enqueue();
    host_us.push_back(1e3 * stopwatch.elapsed_ms() / kChain);
  };
  // Releasing pinned lines widens the gap between kernels for good, so it is done in every case.
  // Using the default stream beside another, as most PyTorch programs do, has the same effect.
  Reading reading = context.sample(
      metric::kTime, [&] { return rig.time_us(enqueue, CacheEvictor::unpin_lines) / kChain; });

  std::vector<double> round_trips_us(kChain);
  for (double& time_us : round_trips_us) {
    const Stopwatch stopwatch;
    one.enqueue();
    rig.stream.synchronize();
    time_us = 1e3 * stopwatch.elapsed_ms();
  }
  reading.metrics = {{"host_us", estimate(host_us).median},
                     {"round_trip_us", estimate(round_trips_us).median}};

  int counted = 0;
  check(
      cudaMemcpyAsync(&counted, counter, sizeof counted, cudaMemcpyDeviceToHost, context.stream()),
      "reading the count");
  rig.stream.synchronize();
  if (const int launched = chain.total() + one.total(); counted != launched)
    throw WrongResult(fmt::format("{} launches counted to {}", launched, counted));
  return reading;
}

void probe_launch(ProbeContext& context) {
  (void)kPlain.prove();
  for (const std::string& method : context.choices("method")) {
    const bool is_dependent = method.ends_with("_pdl");
    context.row({{"method", method}}, (is_dependent ? kDependent : kPlain).prove(),
                [&] { return read_launches(context, method.starts_with("graph"), is_dependent); });
  }
}

bool is_by_stream(const Params& params) {
  const Value* method = params.find("method");
  return method != nullptr && to_string(*method).starts_with("stream");
}

const Registration kLaunch = register_probe(
    "transfer/launch",
    "a chain of one-thread kernels, by stream and by graph, plain and with dependent launch",
    {swept("method", {"stream", "graph", "stream_pdl", "graph_pdl"})}, probe_launch, true,
    {.depends_on_host = is_by_stream});

}  // namespace
}  // namespace warpgauge::transfer
