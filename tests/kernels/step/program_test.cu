// The composed kernel's launches, with each part's reference in place of its kernel.

#include <numeric>

#include "gpu/device/types.cuh"
#include "kernels/step/host_case.hpp"
#include "kernels/step/program.hpp"
#include "support/helpers.hpp"

namespace warpgauge::testing {
namespace {

using step::Phase;
using step::Place;

/// Routing's reference judges a choice of experts, and makes none.
void choose_experts(const Tensor& logits, int64_t k, int32_t* ids) {
  for (int64_t row = 0; row < logits.rows(); ++row) {
    std::vector<int32_t> order(logits.width());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, std::greater(), [&](int32_t e) {
      return read_element(logits.data, logits.dtype, row * logits.width() + e);
    });
    std::copy_n(order.begin(), k, ids + row * k);
  }
}

/// Writes what the part's reference expects of the inputs as they lie in memory.
void run_reference(const step::Part& part, const Problem& problem, const Call& call) {
  const OwnGenerator from_memory;
  std::vector<CheckedInput> inputs;
  inputs.reserve(call.inputs.size());
  for (const Tensor& input : call.inputs)
    inputs.push_back({{.dtype = input.dtype, .own = &from_memory}, input.data});
  if (part.benchmark == "op/grouped_topk")
    choose_experts(call.inputs[0], part.params.integer("k"), call.outputs[1].as<int32_t>());
  Findings ignored;
  std::vector<std::vector<ExpectedValue>> expected;
  std::vector<Sink> sinks;
  sinks.reserve(call.outputs.size());
  for (const Tensor& output : call.outputs) {
    ExpectedValue* kept = expected.emplace_back(output.count(), ExpectedValue{0, NAN}).data();
    sinks.push_back({output.data, output.dtype, 1, {}, &ignored, &ignored, nullptr, kept});
  }
  problem.reference.on_host({.inputs = inputs.data(), .sinks = sinks.data(), .call = &call});
  for (size_t i = 0; i < call.outputs.size(); ++i) {
    const Tensor& output = call.outputs[i];
    const int64_t inner = output.count() / output.extents[0];
    for (int64_t j = 0; j < output.count(); ++j) {
      if (std::isnan(expected[i][j].scale)) continue;
      write_element(output.data, output.dtype, j / inner * output.strides[0] + j % inner,
                    expected[i][j].value);
    }
  }
}

int64_t extent_bytes(const Tensor& tensor) {
  const int64_t inner = tensor.count() / tensor.extents[0];
  return ((tensor.extents[0] - 1) * tensor.strides[0] + inner) * size_of(tensor.dtype);
}

/// Only scales, ids and angles may lie where TMA and vector loads could not take them.
void expect_to_fit(const std::vector<Place>& places, const std::vector<Tensor>& tensors,
                   const step::Program& program, const Call& whole) {
  ASSERT_EQ(places.size(), tensors.size());
  for (size_t i = 0; i < places.size(); ++i) {
    const Place& place = places[i];
    int64_t room_bytes = program.workspace_bytes;
    if (place.space != Place::Space::workspace) {
      const Tensor& within =
          (place.space == Place::Space::input ? whole.inputs : whole.outputs).at(place.index);
      EXPECT_EQ(tensors[i].dtype, within.dtype);
      room_bytes = within.size_bytes();
    }
    ASSERT_LE(place.offset_bytes + extent_bytes(tensors[i]), room_bytes);
    EXPECT_EQ(place.offset_bytes % (size_of(tensors[i].dtype) == 4 ? 4 : 16), 0);
  }
}

void expect_no_overlap(const step::Part& part, const Call& call) {
  const bool works_in_place =
      part.benchmark == "op/fused_add_rms_norm" || part.benchmark == "step/soft_cap";
  for (const Tensor& output : call.outputs) {
    for (const Tensor& input : call.inputs) {
      if (works_in_place && &input == call.inputs.data() && &output == call.outputs.data()) {
        EXPECT_EQ(input.data, output.data);
        continue;
      }
      const int64_t apart_bytes =
          reinterpret_cast<intptr_t>(output.data) - reinterpret_cast<intptr_t>(input.data);
      EXPECT_TRUE(apart_bytes >= extent_bytes(input) || -apart_bytes >= extent_bytes(output));
    }
  }
}

void run_program(const step::Program& program, HostCase& whole) {
  auto* workspace = static_cast<std::byte*>(whole.allocate(program.workspace_bytes));
  whole.call.context.workspace = workspace;
  ASSERT_LE(program.ramps.size(), 2);
  for (const step::Ramp& ramp : program.ramps) {
    for (int64_t i = 0; i < ramp.count; ++i) {
      write_element(workspace + ramp.offset_bytes, ramp.dtype, i,
                    static_cast<double>(ramp.first + i * ramp.step));
    }
  }
  for (const step::Launch& launch : program.launches) {
    const step::Part& part = program.parts[launch.part];
    SCOPED_TRACE(part.label);
    const Problem problem = find_benchmark(part.benchmark).problem(part.params);
    Call call = call_without_data(problem);
    place_tensors(launch, whole.call, call);
    ASSERT_NO_FATAL_FAILURE(expect_to_fit(launch.inputs, call.inputs, program, whole.call));
    ASSERT_NO_FATAL_FAILURE(expect_to_fit(launch.outputs, call.outputs, program, whole.call));
    expect_no_overlap(part, call);
    run_reference(part, problem, call);
  }
}

void expect_right_steps(Phase phase, const std::string& benchmark, int64_t most_rows) {
  for (const Params& params : small_steps(benchmark, most_rows)) {
    SCOPED_TRACE(to_string(params));
    const step::Step step = step::step_of(phase, find_benchmark(benchmark).complete(params));
    if (step.weights == step::Weights::gguf) continue;
    HostCase whole(benchmark, params);
    const step::Program program = step::program_of(step);
    EXPECT_GE(step::composed_kernel(step).workspace_bytes, program.workspace_bytes);
    ASSERT_NO_FATAL_FAILURE(run_program(program, whole));
    EXPECT_EQ(whole.flaw(), "");
  }
}

TEST(StepProgram, Decodes) { expect_right_steps(Phase::decode, "step/decode", 3); }
TEST(StepProgram, Prefills) { expect_right_steps(Phase::prefill, "step/prefill", 6); }

}  // namespace
}  // namespace warpgauge::testing
