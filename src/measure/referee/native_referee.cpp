#include "measure/referee/native_referee.hpp"

#include <algorithm>
#include <cmath>

#include "gpu/host/check.hpp"
#include "gpu/host/handles.hpp"

namespace warpgauge {
namespace {

/// Memory that is handed out again to each check, since cudaMalloc and cudaFree take milliseconds.
class Pool {
 public:
  explicit Pool(const Place& place) : place_(place) {}

  void start_again() { used_ = 0; }

  void* take(int64_t size_bytes) {
    if (used_ == buffers_.size()) buffers_.emplace_back();
    Buffer& buffer = buffers_[used_++];
    if (!place_.on_gpu) {
      buffer.on_host.assign(size_bytes, {});
      return buffer.on_host.data();
    }
    if (buffer.on_gpu.size_bytes() < size_bytes) buffer.on_gpu = DeviceBuffer(size_bytes);
    if (size_bytes > 0) {
      check(cudaMemsetAsync(buffer.on_gpu.data(), 0, size_bytes, place_.stream),
            "clearing a buffer");
    }
    return buffer.on_gpu.data();
  }

 private:
  struct Buffer {
    DeviceBuffer on_gpu;
    std::vector<std::byte> on_host;
  };

  Place place_;
  std::vector<Buffer> buffers_;
  size_t used_ = 0;
};

/// A kernel may work in its narrowest type, but in 16 bits at least.
double roundoff_of(const Problem& problem) {
  double roundoff = 0;
  const auto include = [&](DType dtype) {
    const double own = format_of(dtype == DType::fp8 ? DType::bf16 : dtype).roundoff();
    roundoff = std::max(roundoff, size_of(dtype) > 2 ? kStepsOfAnOperation * own : own);
  };
  for (const Input& input : problem.inputs) include(input.dtype);
  for (const Output& output : problem.outputs) {
    if (output.dtype != DType::fp8) include(output.dtype);
  }
  return roundoff;
}

double longest_sum(const Problem& problem) {
  int64_t fewest_results = INT64_MAX;
  for (const Output& output : problem.outputs)
    fewest_results = std::min(fewest_results, std::max<int64_t>(1, element_count(output.shape)));
  int64_t terms = 1;
  for (const Input& input : problem.inputs) {
    terms = std::max(terms, element_count(input.shape) / fewest_results);
    if (input.shape.size() > 1) terms = std::max(terms, std::ranges::max(input.shape));
  }
  return static_cast<double>(terms);
}

class NativeOracle final : public Oracle {
 public:
  NativeOracle(const Place& place, const Problem& problem, const NativeReference& reference,
               std::span<const Tensor> inputs, Pool& pool)
      : place_(place), problem_(problem), reference_(reference), inputs_(inputs), pool_(pool) {}

  std::vector<Tensor> as_written() override { return {}; }

  std::vector<Tensor> exact() override {
    if (reference_.function) return run(new_call(), 0, 0);
    std::vector<Tensor> expected = reference_.expected;
    std::erase_if(expected, [](const Tensor& tensor) { return tensor.data == nullptr; });
    return expected;
  }

  Traits traits() override {
    return {reference_.function ? Insight::inputs : Insight::none, roundoff_of(problem_),
            longest_sum(problem_)};
  }

  std::vector<Tensor> noisy(const Noise& noise) override {
    if (!noisy_call_) {
      noisy_call_ = new_call();
      for (const Tensor& input : inputs_)
        is_exact_.push_back(!is_floating(input.dtype) || range_of(place_, input).is_discrete);
    }
    return run(*noisy_call_, noise.amplification * noise.input_roundoff, noise.seed);
  }

  double* allocate(int64_t count) override {
    return static_cast<double*>(pool_.take(count * size_of(DType::fp64)));
  }

 private:
  Tensor widened(DType dtype, const Shape& shape) {
    const DType wide = is_floating(dtype) ? DType::fp64 : dtype;
    return Tensor::contiguous(pool_.take(size_in_bytes(wide, shape)), wide, shape);
  }

  Call new_call() {
    Call call{.context = {.stream = place_.stream, .pdl = false}};
    for (const Input& input : problem_.inputs)
      call.inputs.push_back(widened(input.dtype, input.shape));
    for (const Output& output : problem_.outputs) {
      call.outputs.push_back(output.overwrites ? call.inputs.at(*output.overwrites)
                                               : widened(output.dtype, output.shape));
    }
    return call;
  }

  [[nodiscard]] std::vector<Tensor> run(const Call& call, double roundoff, uint64_t seed) const {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const Tensor& input = inputs_[i];
      if (is_floating(input.dtype)) {
        const Perturbation perturbation{.relative = roundoff == 0 || is_exact_[i] ? 0 : roundoff,
                                        .key = seed << 32U | i};
        write_perturbed(place_, input, perturbation, call.inputs[i]);
      } else {
        place_.copy(call.inputs[i].data, input.data, input.size_bytes());
      }
    }
    place_.wait();  // So that it may read its inputs from the host, or on any stream.
    reference_.function(call);
    if (place_.on_gpu) check(cudaDeviceSynchronize(), "waiting for the reference");
    return call.outputs;
  }

  Place place_;
  const Problem& problem_;
  const NativeReference& reference_;
  std::span<const Tensor> inputs_;
  Pool& pool_;
  std::optional<Call> noisy_call_;
  std::vector<bool> is_exact_;
};

class NativeReferee final : public Referee {
 public:
  NativeReferee(const Place& place, const Problem& problem, NativeReference reference,
                const Allowance& allowance)
      : place_(place),
        problem_(problem),
        reference_(std::move(reference)),
        allowance_(allowance),
        pool_(place) {}

  [[nodiscard]] Basis basis() const override {
    if (reference_.function) return Basis::reference;
    return std::ranges::count(reference_.expected, nullptr, &Tensor::data) <
                   std::ssize(reference_.expected)
               ? Basis::expected_values
               : Basis::nothing;
  }

  Judgement judge(const Call& call, int64_t /*set*/, std::span<const Tensor> inputs) override {
    std::vector<Answer> answers;
    for (size_t i = 0; i < call.outputs.size(); ++i) {
      const Tensor& output = call.outputs[i];
      if (reference_.function || reference_.expected[i].data != nullptr)
        answers.push_back({problem_.outputs[i].name, output, format_of(output.dtype)});
    }
    pool_.start_again();
    NativeOracle oracle(place_, problem_, reference_, inputs, pool_);
    return warpgauge::judge(place_, answers, oracle, allowance_);
  }

 private:
  Place place_;
  const Problem& problem_;
  NativeReference reference_;
  Allowance allowance_;
  Pool pool_;
};

}  // namespace

std::unique_ptr<Referee> make_native_referee(const Place& place, const Problem& problem,
                                             NativeReference reference,
                                             const Allowance& allowance) {
  return std::make_unique<NativeReferee>(place, problem, std::move(reference), allowance);
}

}  // namespace warpgauge
