// A decode step as a program of the persistent kernel. One kernel before it clears the exchange,
// and op/argmax chooses the token after it.

#include <memory>

#include "kernels/quant/ptx/batch.cuh"
#include "kernels/quant/ptx/dense.cuh"
#include "kernels/quant/ptx/launcher.cuh"
#include "kernels/quant/ptx/single.cuh"
#include "kernels/step/fused/experts.cuh"
#include "kernels/step/fused/finisher.cuh"

namespace warpgauge::step {
namespace fused {
namespace {

using namespace quant::ptx;

struct Scratch {
  AttentionScratch attention;
  ExpertScratch experts;

  __device__ static Scratch& at(const Place& place) {
    return *reinterpret_cast<Scratch*>(place.scratch());
  }
};

class StepSupplier {
 public:
  __device__ StepSupplier(const Tensors& t, const Place& place)
      : t_(t), experts_(t, Scratch::at(place).experts) {}

  __device__ __forceinline__ void fetch(const Job& job, Fetcher& fetcher) {
    if (job.kind == JobKind::product) {
      job.count > 0 ? experts_.fetch(job, fetcher) : fetcher.fetch_product(job);
    } else if (job.role == kAttend) {
      for_each_strip(job, [&](int strip) { fetch_share(t_, Share(t_, job, strip), fetcher); });
    }
  }

 private:
  const Tensors& t_;
  ExpertFetcher experts_;
};

template <bool kIsBf16>
struct StepProgram : Tensors {
  static constexpr bool kHasOwnJobs = true;
  using Finisher = StepFinisher<kIsBf16>;
  using Supplier = StepSupplier;

  __device__ __forceinline__ void work(const Job& job, Place& place, int warp) const {
    Scratch& scratch = Scratch::at(place);
    for_each_strip(job, [&](int strip) {
      if (job.role == kRoute) return score_expert(*this, job, strip, scratch.experts, warp);
      Attender(*this, job, strip, place, scratch.attention, warp).run();
    });
  }
};

__global__ void clear_kernel(Packet* exchange, int64_t packets) {
  wait_for_earlier_kernels();
  clear_exchange(exchange, 0, packets);
}

Tensors tensors_of(const Step& step, const Plan& plan, const Call& call) {
  const Inputs at = inputs_of(step);
  const auto input = [&](int place) {
    return place < 0 ? nullptr : call.inputs[place].as<const Bf16>();
  };
  const auto angles = [&](int64_t table) {
    return call.inputs[at.rotary].as<const float>() +
           ((table + 1) * step.length - 1) * step.head_dim;
  };
  for (const int cache : {kKeyCache, kValueCache}) {
    if (!is_vector_aligned(call.outputs[cache].data))
      throw unsupported_error("the fused kernel needs caches that start at multiples of 16 bytes");
  }
  return {.tokens = call.inputs[at.tokens].as<const int64_t>(),
          .embedding = input(at.embedding),
          .norms = input(at.norms),
          .final_norm = input(at.final_norm),
          .head_norms = input(at.head_norms),
          .bias = input(at.bias),
          .router = input(at.router),
          .angles = {angles(0), angles(step.rotary_tables - 1)},
          .caches = {call.outputs[kKeyCache].as<Bf16>(), call.outputs[kValueCache].as<Bf16>()},
          .states = call.outputs[kStates].as<Bf16>(),
          .logits = call.outputs[kLogits].as<Bf16>(),
          .expert_ids = step.experts > 0 ? call.outputs[kExpertIds].as<int32_t>() : nullptr,
          .bad_index = call.context.bad_index,
          .workspace = static_cast<std::byte*>(call.context.workspace),
          .exchange = plan.exchange,
          .keys = {plan.keys[0], plan.keys[1]},
          .attention_logits = attention::Logits::of(step.scale, step.softcap),
          .batch = static_cast<int>(step.batch),
          .length = static_cast<int>(step.length),
          .capacity = static_cast<int>(step.capacity()),
          .layers = static_cast<int>(step.layers),
          .norms_in_layer = static_cast<int>(step.norms_in_layer()),
          .hidden = static_cast<int>(step.hidden),
          .heads = static_cast<int>(step.heads),
          .kv_heads = static_cast<int>(step.kv_heads),
          .head_dim = static_cast<int>(step.head_dim),
          .qkv_width = static_cast<int>(step.qkv_width()),
          .vocab = static_cast<int>(step.vocab),
          .experts = static_cast<int>(step.experts),
          .top_k = static_cast<int>(step.top_k),
          .eps = static_cast<float>(step.eps),
          .logit_cap = static_cast<float>(step.logit_cap),
          .uses_gelu = step.uses_gelu,
          .renormalize = step.renormalize};
}

class StepLauncher {
 public:
  explicit StepLauncher(const Step& step)
      : step_(step),
        plan_(make_plan(step, resident_blocks())),
        launcher_(plan_, sizeof(Scratch)),
        argmax_(bind_argmax(step)) {}

  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] int64_t workspace_bytes() const {
    return plan_.exchange_bytes + argmax_.workspace_bytes;
  }

  void run(const Call& call, int window) const {
    const Tensors tensors = tensors_of(step_, plan_, call);
    const int64_t packets = plan_.exchange_bytes / kPacketBytes;
    launch(clear_kernel, {plan_.blocks, 128}, call.context,
           static_cast<Packet*>(call.context.workspace), packets);
    if (step_.weights == Weights::bf16) {
      launcher_.run<Dense>(StepProgram<true>{tensors}, call.context, window);
    } else if (step_.batch == 1) {
      launcher_.run<Single>(StepProgram<false>{tensors}, call.context, window);
    } else {
      launcher_.run<Batch>(StepProgram<false>{tensors}, call.context, window);
    }
    Call choice{{call.outputs[kLogits]}, {call.outputs[kToken]}, call.context};
    choice.context.workspace = tensors.workspace + plan_.exchange_bytes;
    argmax_.launch(choice);
  }

 private:
  static Kernel bind_argmax(const Step& step) {
    const Benchmark& argmax = find_benchmark("op/argmax");
    return argmax.find_native("cuda")->bind(argmax.complete(
        {{"dtype", to_string(DType::bf16)}, {"shape", Shape{step.batch, step.vocab}}}));
  }

  Step step_;
  Plan plan_;
  Launcher launcher_;
  Kernel argmax_;
};

}  // namespace
}  // namespace fused

Kernel fused_kernel(const Step& step) {
  const auto launcher = std::make_shared<const fused::StepLauncher>(step);
  const Kernel kernel{
      .workspace_bytes = launcher->workspace_bytes(),
      .notes = {quant::ptx::kRepackedNote, quant::ptx::kPrefetchNote},
      .preparation = {launcher->plan().weight_bytes(), [launcher](const Call& call) {
                        quant::ptx::repack(launcher->plan().matrices, call);
                      }}};
  return quant::ptx::with_windows(
      kernel, [launcher](const Call& call, int window) { launcher->run(call, window); });
}

}  // namespace warpgauge::step
