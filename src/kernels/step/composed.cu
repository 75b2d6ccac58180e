// A step as its parts' own kernels, one after another in one stream. Each waits for all earlier
// ones before it touches memory, and leaves no Handoff raised, so they share one workspace.

#include <memory>

#include "core/numbers.hpp"
#include "gpu/device/launch.cuh"
#include "gpu/device/ptx.cuh"
#include "kernels/step/program.hpp"
#include "measure/spec/c_calls.hpp"

namespace warpgauge::step {
namespace {

constexpr int64_t kPreparedAlignmentBytes = 1024;

__global__ void ramps_kernel(std::byte* workspace, const Ramp first, const Ramp second) {
  wait_for_earlier_kernels();
  const int64_t i = thread_in_grid();
  const auto write = [&](const Ramp& ramp) {
    if (i >= ramp.count) return;
    void* start = workspace + ramp.offset_bytes;
    const int64_t value = ramp.first + i * ramp.step;
    if (ramp.dtype == DType::int64) {
      static_cast<int64_t*>(start)[i] = value;
    } else {
      static_cast<int32_t*>(start)[i] = static_cast<int32_t>(value);
    }
  };
  write(first);
  write(second);
}

class Composition {
 public:
  explicit Composition(const Step& step) : program_(program_of(step)) {
    for (const Part& part : program_.parts) {
      const Benchmark& benchmark = find_benchmark(part.benchmark);
      with_context(part.label, [&] {
        blanks_.push_back(call_without_data(benchmark.problem(part.params)));
        kernels_.push_back(benchmark.find_native("cuda")->bind(part.params));
      });
    }
    prepared_at_.push_back(0);
    for (const Launch& each : program_.launches) {
      const int64_t size_bytes = kernels_[each.part].preparation.size_bytes;
      prepared_at_.push_back(
          checked_add(prepared_at_.back(), round_up(size_bytes, kPreparedAlignmentBytes)));
    }
  }

  [[nodiscard]] int64_t workspace_bytes() const {
    return checked_add(program_.workspace_bytes,
                       std::ranges::max(kernels_, {}, &Kernel::workspace_bytes).workspace_bytes);
  }

  [[nodiscard]] int64_t prepared_bytes() const { return prepared_at_.back(); }

  void prepare(const Call& call) const {
    for_each_launch(call, [](const Kernel& kernel, const Call& own) {
      if (kernel.preparation.launch) kernel.preparation.launch(own);
    });
  }

  void run(const Call& call) const {
    constexpr unsigned kThreads = 128;
    const Ramp first = program_.ramps.front();
    const Ramp second = program_.ramps.size() > 1 ? program_.ramps[1] : Ramp{};
    launch(ramps_kernel, {ceil_div(std::max(first.count, second.count), kThreads), kThreads},
           call.context, static_cast<std::byte*>(call.context.workspace), first, second);
    for_each_launch(call, [](const Kernel& kernel, const Call& own) { kernel.launch(own); });
  }

 private:
  template <class Action>
  void for_each_launch(const Call& call, const Action& action) const {
    for (size_t i = 0; i < program_.launches.size(); ++i) {
      const Launch& each = program_.launches[i];
      Call own = blanks_[each.part];
      place_tensors(each, call, own);
      own.context = call.context;
      own.context.workspace =
          static_cast<std::byte*>(call.context.workspace) + program_.workspace_bytes;
      own.context.prepared = static_cast<std::byte*>(call.context.prepared) + prepared_at_[i];
      with_context(program_.parts[each.part].label, [&] { action(kernels_[each.part], own); });
    }
  }

  Program program_;
  std::vector<Call> blanks_;  ///< By part, as the kernels are.
  std::vector<Kernel> kernels_;
  std::vector<int64_t> prepared_at_;  ///< By launch, and then the end.
};

}  // namespace

Kernel composed_kernel(const Step& step) {
  if (step.weights == Weights::gguf)
    throw unsupported_error("only the fused kernel runs a step with GGUF weights");
  const auto whole = std::make_shared<const Composition>(step);
  Kernel kernel{.launch = [whole](const Call& call) { whole->run(call); },
                .workspace_bytes = whole->workspace_bytes(),
                .has_many_launches = true};
  if (whole->prepared_bytes() > 0) {
    kernel.preparation = {whole->prepared_bytes(),
                          [whole](const Call& call) { whole->prepare(call); }};
  }
  return kernel;
}

}  // namespace warpgauge::step
