#include "measure/checker.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>

#include "core/format.hpp"
#include "gpu/check.hpp"

namespace warpgauge {
namespace {

/// The outputs' findings, then the inputs'.
using AllFindings = std::array<Findings, kMaxOutputs + kMaxInputs>;
using RunReference = std::function<void(const Reference&, const CheckIo&)>;

std::optional<Flaw> find_misfit_output(const Evidence& evidence) {
  const std::vector<Output>& outputs = evidence.problem.outputs;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto misfit = find_misfit(evidence.call.outputs.at(i), outputs[i].dtype, outputs[i].shape,
                                    Layout::contiguous);
    if (misfit) return Flaw{fmt::format("the output {} {}", outputs[i].name, *misfit)};
  }
  return std::nullopt;
}

void run_references(const Evidence& evidence, Findings* findings, double* scratch,
                    const RunReference& run) {
  const Problem& problem = evidence.problem;
  CheckIo io;
  io.scratch = scratch;
  std::ranges::copy(evidence.sources, io.sources);
  std::ranges::transform(evidence.call.inputs, io.inputs, &Tensor::data);
  const bool is_sparse =
      std::ranges::count(evidence.sources, Pattern::sparse, &Source::pattern) > 0;
  for (size_t i = 0; i < problem.outputs.size(); ++i) {
    Output output = problem.outputs[i];
    if (is_sparse)
      output.accuracy.loss = output.accuracy.sparse_loss.value_or(output.accuracy.loss);
    io.sinks[i] = {evidence.call.outputs[i].data, output.dtype,
                   tolerance_for(output, evidence.tolerance), findings + i};
  }
  run(problem.reference, io);
  for (int i = 0; i < std::ssize(problem.inputs); ++i) {
    if (problem.is_overwritten(i)) continue;
    const Tensor& input = evidence.call.inputs[i];
    io.sources[0] = evidence.sources[i];
    io.sinks[0] = {input.data, input.dtype, Tolerance{}, findings + kMaxOutputs + i};
    run(copy_reference(input.count()), io);
  }
}

std::optional<Flaw> first_flaw(const Problem& problem, const AllFindings& all) {
  for (size_t i = 0; i < all.size(); ++i) {
    const Findings& findings = all.at(i);
    if (findings.first_bad == Findings::kNone) continue;
    const bool is_input = i >= kMaxOutputs;
    const Mismatch bad{
        .tensor = is_input ? problem.inputs[i - kMaxOutputs].name : problem.outputs[i].name,
        .index = static_cast<int64_t>(findings.first_bad),
        .expected = findings.expected,
        .found = findings.found,
        .max_error = std::bit_cast<double>(findings.max_error_bits)};
    std::string reason = fmt::format("{}{}[{}] is {:.9g}", is_input ? "an input was changed: " : "",
                                     bad.tensor, bad.index, bad.found);
    reason += std::isnan(bad.expected)
                  ? ", which cannot be right"
                  : fmt::format(", expected {:.9g}; the largest error is {:.3g}", bad.expected,
                                bad.max_error);
    return Flaw{reason, bad};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Flaw> check_on_host(const Evidence& evidence) {
  if (auto misfit = find_misfit_output(evidence)) return misfit;
  AllFindings findings;
  run_references(evidence, findings.data(), nullptr,
                 [](const Reference& reference, const CheckIo& io) { reference.on_host(io); });
  return first_flaw(evidence.problem, findings);
}

DeviceChecker::DeviceChecker()
    : findings_(sizeof(AllFindings)), scratch_(CheckIo::kScratchValues * sizeof(double)) {}

std::optional<Flaw> DeviceChecker::check(const Evidence& evidence) const {
  if (auto misfit = find_misfit_output(evidence)) return misfit;
  cudaStream_t stream = evidence.call.context.stream;
  AllFindings findings;
  const auto copy = [&](void* to, const void* from) {
    warpgauge::check(cudaMemcpyAsync(to, from, sizeof findings, cudaMemcpyDefault, stream),
                     "waiting for the GPU");
    warpgauge::check(cudaStreamSynchronize(stream), "waiting for the GPU");
  };
  const auto examine = [&] {
    run_references(
        evidence, reinterpret_cast<Findings*>(findings_.data()),
        reinterpret_cast<double*>(scratch_.data()),
        [&](const Reference& reference, const CheckIo& io) { reference.on_device(io, stream); });
    copy(findings.data(), findings_.data());
    return first_flaw(evidence.problem, findings);
  };
  copy(findings_.data(), findings.data());
  return examine() ? examine() : std::nullopt;
}

}  // namespace warpgauge
