#include "kernels/step/memory.hpp"

#include <algorithm>

#include "core/numbers.hpp"
#include "kernels/step/model_rules.hpp"
#include "kernels/step/problem.hpp"
#include "kernels/step/program.hpp"

namespace warpgauge::step {
namespace {

/// Of the inputs from `first` up to `end`.
int64_t input_bytes(const Problem& problem, int first, int64_t end) {
  int64_t bytes = 0;
  for (int i = first; i < end; ++i)
    bytes = checked_add(bytes, size_in_bytes(problem.inputs[i].dtype, problem.inputs[i].shape));
  return bytes;
}

int64_t matrix_bytes(const Step& step, const Problem& problem) {
  return input_bytes(problem, inputs_of(step).first_matrix, std::ssize(problem.inputs));
}

/// What PyTorch holds between its kernels, for one layer.
double temporary_bytes(const Step& step) {
  constexpr int64_t kQueriesAtOnce = 1024;
  const auto rows = static_cast<double>(step.rows());
  const auto routed = static_cast<double>(step.top_k * (step.hidden + step.ffn));
  // With a cap it has no fused attention, and holds the scores before and after the softmax.
  const double scores = step.softcap == 0
                            ? 0
                            : std::min(rows, static_cast<double>(step.batch * kQueriesAtOnce)) *
                                  static_cast<double>(step.heads * step.length);
  return 2 * static_cast<double>(program_of(step).workspace_bytes) + 8 * rows * routed + 4 * scores;
}

/// An implementation that does not fit beside the others is timed alone, so one copy counts.
double bytes_to_check(const Step& step, bool with_fused) {
  const Problem problem = step_problem(step.phase, params_of(step));
  const bool can_be_fused = step.phase == Phase::decode && step.batch <= quant::kMostBatch &&
                            step.weights != Weights::fp8;
  const bool is_repacked = step.weights == Weights::w4a16 || (with_fused && can_be_fused);
  auto bytes = static_cast<double>(problem.footprint_bytes());
  if (is_repacked) bytes += static_cast<double>(matrix_bytes(step, problem));
  // A peer allocates its own outputs, and has a second set in its graph.
  for (const Output& output : problem.outputs) {
    if (!output.overwrites) bytes += static_cast<double>(size_in_bytes(output.dtype, output.shape));
  }
  return bytes + 2 * temporary_bytes(step);
}

}  // namespace

int64_t weight_bytes_of(const Step& step, bool is_tied) {
  const Problem problem = step_problem(step.phase, params_of(step));
  const Inputs inputs = inputs_of(step);
  const int stacks_first = step.experts > 0 ? inputs.router : inputs.first_matrix;
  return checked_add(input_bytes(problem, is_tied ? inputs.norms : inputs.embedding, inputs.rotary),
                     input_bytes(problem, stacks_first, std::ssize(problem.inputs)));
}

int64_t cache_bytes_of(const Step& step) {
  int64_t tokens = 0;
  for (int64_t layer = 0; layer < step.layers; ++layer) {
    const int64_t window = step.window_of(layer);
    tokens += window > 0 ? std::min(window, step.length) : step.length;
  }
  return size_in_bytes(DType::bf16, {2, step.batch, tokens, step.kv_heads, step.head_dim});
}

int64_t layers_that_fit(const Step& step, int64_t memory_bytes, bool with_fused) {
  // The rest is for the context, the libraries' code and workspaces, and the checker.
  const double room = 0.95 * static_cast<double>(memory_bytes) - 2.0 * kGiB;
  int64_t fits = 0;
  for (int64_t too_many = step.layers + 1; too_many - fits > 1;) {
    const int64_t layers = (fits + too_many + 1) / 2;
    (bytes_to_check(first_layers_of(step, layers), with_fused) <= room ? fits : too_many) = layers;
  }
  return fits;
}

}  // namespace warpgauge::step
