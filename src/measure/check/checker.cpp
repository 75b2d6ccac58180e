#include "measure/check/checker.hpp"

#include <algorithm>
#include <functional>

#include "core/format.hpp"
#include "gpu/host/check.hpp"

namespace warpgauge {
namespace {

struct AllFindings {
  Findings outputs[kMaxOutputs];
  Findings unusual[kMaxOutputs];
  Findings inputs[kMaxInputs];
  bool could_fail = false;
};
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

void run_references(const Evidence& evidence, AllFindings* findings, double* scratch,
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
    io.sinks[i] = {evidence.call.outputs[i].data,
                   output.dtype,
                   evidence.call.outputs[i].width(),
                   tolerance_for(output, evidence.tolerance, evidence.author),
                   &findings->outputs[i],
                   &findings->unusual[i],
                   evidence.could_fail != nullptr ? &findings->could_fail : nullptr};
  }
  run(problem.reference, io);
  for (int i = 0; i < std::ssize(problem.inputs); ++i) {
    if (problem.is_overwritten(i)) continue;
    const Tensor& input = evidence.call.inputs[i];
    io.sources[0] = evidence.sources[i];
    io.sinks[0] = {input.data, input.dtype, input.width(), Tolerance{}, &findings->inputs[i]};
    run(copy_reference(input.count()), io);
  }
}

std::optional<Flaw> first_flaw(const Evidence& evidence, const AllFindings& all) {
  // In fewer elements, most of the roundings may fall one way by chance.
  constexpr unsigned long long kFewestUnusual = 16;
  const Problem& problem = evidence.problem;
  if (evidence.could_fail != nullptr && all.could_fail) *evidence.could_fail = true;
  for (size_t i = 0; i < problem.outputs.size(); ++i) {
    const Output& output = problem.outputs[i];
    if (all.outputs[i].first_bad != Findings::kNone)
      return flaw_in(output.name, output.shape, all.outputs[i]);
    if (all.unusual[i].count >= kFewestUnusual &&
        2 * static_cast<int64_t>(all.unusual[i].count) > element_count(output.shape)) {
      return flaw_in(output.name, output.shape, all.unusual[i])
          .after("more elements are off than rounding explains: ");
    }
  }
  for (size_t i = 0; i < problem.inputs.size(); ++i) {
    const Input& input = problem.inputs[i];
    if (all.inputs[i].first_bad != Findings::kNone)
      return flaw_in(input.name, input.shape, all.inputs[i]).after("an input was changed: ");
  }
  return std::nullopt;
}

}  // namespace

std::optional<Flaw> check_on_host(const Evidence& evidence) {
  if (auto misfit = find_misfit_output(evidence)) return misfit;
  AllFindings findings;
  run_references(evidence, &findings, nullptr,
                 [](const Reference& reference, const CheckIo& io) { reference.on_host(io); });
  return first_flaw(evidence, findings);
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
        evidence, reinterpret_cast<AllFindings*>(findings_.data()),
        reinterpret_cast<double*>(scratch_.data()),
        [&](const Reference& reference, const CheckIo& io) { reference.on_device(io, stream); });
    copy(&findings, findings_.data());
    return first_flaw(evidence, findings);
  };
  copy(findings_.data(), &findings);
  if (!examine()) return std::nullopt;
  // The second pass starts from the first bad indices, and counts afresh.
  for (const std::span<Findings> group :
       {std::span<Findings>(findings.outputs), {findings.unusual}, {findings.inputs}}) {
    for (Findings& each : group) each.count = each.zeros = each.nans = 0;
  }
  copy(findings_.data(), &findings);
  return examine();
}

}  // namespace warpgauge
