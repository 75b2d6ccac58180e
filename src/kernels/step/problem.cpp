// The outputs, the cost and the notes of a step.

#include "kernels/step/problem.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/ceiling_rows.hpp"
#include "core/format.hpp"
#include "core/numbers.hpp"
#include "kernels/gemm/product_problem.hpp"
#include "kernels/step/check/reference.hpp"
#include "kernels/step/inputs.hpp"
#include "kernels/step/program.hpp"
#include "kernels/step/routing.hpp"
#include "kernels/step/tensors.hpp"

namespace warpgauge::step {
namespace {

int64_t bf16_bytes(const Shape& shape) { return size_in_bytes(DType::bf16, shape); }

std::vector<Output> outputs_of(const Step& step) {
  const Inputs inputs = inputs_of(step);
  const auto inexact = [&](int output, const char* name, const Shape& shape, int input = -1) {
    return Output{name, DType::bf16, shape, accuracy_of(step, output),
                  input < 0 ? std::nullopt : std::optional(input)};
  };
  std::vector<Output> outputs{
      {"token", DType::int64, {step.batch}},
      inexact(kLogits, "logits", {step.batch, step.vocab}),
      inexact(kStates, "states", {2 * step.layers + 1, step.rows(), step.hidden}),
      inexact(kKeyCache, "k_cache", cache_shape(step), inputs.k_cache),
      inexact(kValueCache, "v_cache", cache_shape(step), inputs.v_cache)};
  if (step.experts > 0)
    outputs.push_back({"expert_ids", DType::int32, {step.layers, step.rows(), step.top_k}});
  return outputs;
}

/// Of the gate and up, or the down, of all experts in all layers.
int64_t bytes_of_experts(const Step& step, const Stack& stack) {
  int64_t bytes = 0;
  if (stack.weights != Weights::gguf) {
    for (const Input& tensor : tensors_of(step, stack))
      bytes += size_in_bytes(tensor.dtype, tensor.shape);
    return bytes;
  }
  for (int64_t layer = 0; layer < step.layers; ++layer) {
    for (const Matrix part : stack.parts)
      bytes += step.experts * stored_matrix(step, layer, part).size_bytes();
  }
  return bytes;
}

/// Takes the cost from that of every tensor to that of the weights which are used.
void count_matrices(const Step& step, Cost& cost) {
  for (const Stack& stack : stacks_of(step)) {
    const bool is_of_experts = stack.outer.size() == 2;
    const int64_t in_layer = step.rows() * (is_of_experts ? step.top_k : 1);
    const int64_t products = stack.linear == Linear::head ? step.batch : step.layers * in_layer;
    cost.flops += 2 * static_cast<double>(products) * static_cast<double>(stack.n * stack.k);
    if (!is_of_experts) continue;
    cost.read_bytes -=
        std::llround(idle_share(step) * static_cast<double>(bytes_of_experts(step, stack)));
  }
}

void count_attention(const Step& step, Cost& cost) {
  const auto length = static_cast<double>(step.length);
  for (int64_t layer = 0; layer < step.layers; ++layer) {
    const int64_t window = step.window_of(layer);
    const int64_t keys = window > 0 ? std::min(window, step.length) : step.length;
    auto pairs = static_cast<double>(keys);
    if (step.phase == Phase::prefill) {
      pairs *= length - (pairs - 1) / 2;
    } else {
      cost.read_bytes += bf16_bytes({2, step.batch, keys - 1, step.kv_heads, step.head_dim});
    }
    cost.flops += 4 * pairs * static_cast<double>(step.batch * step.heads * step.head_dim);
  }
}

void count_cost(const Step& step, Problem& problem) {
  Cost& cost = problem.streaming(0).cost;
  cost.read_bytes -= bf16_bytes({std::max<int64_t>(0, step.vocab - step.rows()), step.hidden});
  if (step.phase == Phase::decode) {
    const int64_t cache_bytes = 2 * bf16_bytes(cache_shape(step));
    cost.read_bytes -= cache_bytes + size_in_bytes(DType::fp32, {step.rotary_tables,
                                                                 step.length - 1, step.head_dim});
    cost.written_bytes -= cache_bytes - cache_bytes / step.capacity();
  }
  count_matrices(step, cost);
  count_attention(step, cost);
  cost.is_integer = step.weights == Weights::gguf;
  const DType multiplied = step.weights == Weights::fp8 ? DType::fp8 : DType::bf16;
  cost.unit = std::string(kTensorPrefix) + to_string(cost.is_integer ? DType::int8 : multiplied);
  cost.tokens = step.rows();
}

std::vector<std::string> notes_of(const Step& step, const Params& params) {
  std::vector<std::string> notes;
  if (params.find("tp") != nullptr) {
    notes.push_back(fmt::format("one rank of {}; communication is left out", params.integer("tp")));
  }
  if (params.find("of_layers") != nullptr) {
    notes.push_back(fmt::format("{} of the model's {} layers were run", step.layers,
                                params.integer("of_layers")));
  }
  if (step.weights == Weights::w4a16) notes.emplace_back("repacking the weights is not timed");
  if (const int64_t checked = checked_rows(step); checked < step.rows()) {
    notes.push_back(
        fmt::format("each layer is checked on {} of its {} rows, and the rest for being finite",
                    checked, step.rows()));
  }
  return notes;
}

}  // namespace

Problem step_problem(Phase phase, const Params& params) {
  // A large model's decode takes milliseconds, and the usual budget would give it a few samples.
  constexpr double kBudgetMsPerByte = 1e-8;
  const Step step = step_of(phase, params);
  require_kernels(step);
  Problem problem{.inputs = drawn_inputs(step),
                  .outputs = outputs_of(step),
                  // Each decode writes the same key and value again.
                  .calls_before_refill = std::numeric_limits<int32_t>::max(),
                  .can_keep_reference = false};
  count_cost(step, problem);
  problem.reference = step_reference(step);
  problem.notes = notes_of(step, params);
  problem.budget_ms =
      std::max(gemm::power_limited_budget_ms(problem.cost.flops),
               std::min(kBudgetMsPerByte * static_cast<double>(problem.cost.read_bytes), 500.0));
  return problem;
}

}  // namespace warpgauge::step
