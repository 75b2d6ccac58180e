#include "measure/check/checker.hpp"

#include <algorithm>
#include <functional>

#include "core/format.hpp"
#include "gpu/host/check.hpp"

namespace warpgauge {
namespace {

/// What a check writes for an output, or for an input that must not change.
struct Report {
  Findings wrong;
  Findings unusual;
  bool could_fail = false;
};

/// The outputs, then the inputs.
size_t tensor_count(const Problem& problem) {
  return problem.outputs.size() + problem.inputs.size();
}

std::optional<Flaw> find_misfit_output(const Evidence& evidence) {
  const std::vector<Output>& outputs = evidence.problem.outputs;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto misfit = find_misfit(evidence.call.outputs.at(i), outputs[i].dtype, outputs[i].shape,
                                    Layout::contiguous);
    if (misfit) return Flaw{fmt::format("the output {} {}", outputs[i].name, *misfit)};
  }
  return std::nullopt;
}

std::vector<CheckedInput> inputs_of(const Evidence& evidence) {
  std::vector<CheckedInput> inputs(evidence.generators.size());
  for (size_t i = 0; i < inputs.size(); ++i)
    inputs[i] = {evidence.generators[i], evidence.call.inputs[i].data};
  return inputs;
}

std::vector<Sink> sinks_of(const Evidence& evidence, Report* reports) {
  const bool is_sparse =
      std::ranges::count(evidence.generators, Pattern::sparse, &InputGenerator::pattern) > 0;
  std::vector<Sink> sinks;
  for (Output output : evidence.problem.outputs) {
    if (is_sparse)
      output.accuracy.loss = output.accuracy.sparse_loss.value_or(output.accuracy.loss);
    const Tensor& tensor = evidence.call.outputs[sinks.size()];
    Report* report = reports + sinks.size();
    sinks.push_back({tensor.data, output.dtype, tensor.width(),
                     tolerance_for(output, evidence.tolerance, evidence.author), &report->wrong,
                     &report->unusual,
                     evidence.could_fail != nullptr ? &report->could_fail : nullptr});
  }
  for (const Tensor& input : evidence.call.inputs)
    sinks.push_back({input.data, input.dtype, input.width(), {}, &reports[sinks.size()].wrong});
  return sinks;
}

void run_references(const Evidence& evidence, CheckIo io,
                    const std::function<void(const Reference&, const CheckIo&)>& run) {
  const Problem& problem = evidence.problem;
  io.call = &evidence.call;
  run(problem.reference, io);
  for (int i = 0; i < std::ssize(problem.inputs); ++i) {
    if (problem.is_overwritten(i)) continue;
    run(copy_reference(evidence.call.inputs[i].count()),
        {io.inputs + i, io.sinks + problem.outputs.size() + i, io.scratch});
  }
}

std::optional<Flaw> first_flaw(const Evidence& evidence, const std::vector<Report>& reports) {
  // In fewer elements, most of the roundings may fall one way by chance.
  constexpr unsigned long long kFewestUnusual = 16;
  if (evidence.could_fail != nullptr && std::ranges::any_of(reports, &Report::could_fail))
    *evidence.could_fail = true;
  auto report = reports.begin();
  for (const Output& output : evidence.problem.outputs) {
    const auto& [wrong, unusual, could_fail] = *report++;
    if (wrong.first_bad != Findings::kNone) return flaw_in(output.name, output.shape, wrong);
    if (unusual.count >= kFewestUnusual &&
        2 * static_cast<int64_t>(unusual.count) > element_count(output.shape)) {
      return flaw_in(output.name, output.shape, unusual)
          .after("more elements are off than rounding explains: ");
    }
  }
  for (const Input& input : evidence.problem.inputs) {
    if (const Findings& wrong = report++->wrong; wrong.first_bad != Findings::kNone)
      return flaw_in(input.name, input.shape, wrong).after("an input was changed: ");
  }
  return std::nullopt;
}

/// The buffer grows if it has to.
template <class T>
T* upload(const std::vector<T>& items, DeviceBuffer& buffer, cudaStream_t stream) {
  const int64_t size_bytes = std::ssize(items) * static_cast<int64_t>(sizeof(T));
  if (buffer.size_bytes() < size_bytes) buffer = DeviceBuffer(size_bytes);
  check(cudaMemcpyAsync(buffer.data(), items.data(), size_bytes, cudaMemcpyDefault, stream),
        "waiting for the GPU");
  return reinterpret_cast<T*>(buffer.data());
}

/// Enough for dozens of tensors, so that a check seldom allocates beside a case that fills the
/// card.
constexpr int64_t kTableBytes = 16'384;

}  // namespace

std::optional<Flaw> check_on_host(const Evidence& evidence) {
  if (auto misfit = find_misfit_output(evidence)) return misfit;
  std::vector<Report> reports(tensor_count(evidence.problem));
  const std::vector<CheckedInput> inputs = inputs_of(evidence);
  const std::vector<Sink> sinks = sinks_of(evidence, reports.data());
  run_references(evidence, {inputs.data(), sinks.data()},
                 [](const Reference& reference, const CheckIo& io) { reference.on_host(io); });
  return first_flaw(evidence, reports);
}

DeviceChecker::DeviceChecker()
    : inputs_(kTableBytes),
      sinks_(kTableBytes),
      reports_(kTableBytes),
      scratch_(CheckIo::kScratchValues * sizeof(double)) {}

std::optional<Flaw> DeviceChecker::check(const Evidence& evidence) {
  if (auto misfit = find_misfit_output(evidence)) return misfit;
  cudaStream_t stream = evidence.call.context.stream;
  std::vector<Report> reports(tensor_count(evidence.problem));
  const auto examine = [&] {
    Report* on_device = upload(reports, reports_, stream);
    const std::vector<CheckedInput> inputs = inputs_of(evidence);
    const std::vector<Sink> sinks = sinks_of(evidence, on_device);
    run_references(
        evidence,
        {upload(inputs, inputs_, stream), upload(sinks, sinks_, stream),
         reinterpret_cast<double*>(scratch_.data())},
        [&](const Reference& reference, const CheckIo& io) { reference.on_device(io, stream); });
    warpgauge::check(cudaMemcpyAsync(reports.data(), on_device, reports.size() * sizeof(Report),
                                     cudaMemcpyDefault, stream),
                     "waiting for the GPU");
    warpgauge::check(cudaStreamSynchronize(stream), "waiting for the GPU");
    return first_flaw(evidence, reports);
  };
  if (!examine()) return std::nullopt;
  // The second pass starts from the first bad indices, and counts afresh.
  for (Report& report : reports) {
    for (Findings* each : {&report.wrong, &report.unusual})
      each->count = each->zeros = each->nans = 0;
  }
  return examine();
}

}  // namespace warpgauge
