#include "run/bench.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>

#include "core/format.hpp"
#include "core/marks.hpp"
#include "core/numbers.hpp"
#include "core/text.hpp"
#include "core/user_rows.hpp"
#include "gpu/check.hpp"
#include "gpu/devices.hpp"
#include "measure/ceilings.hpp"
#include "measure/given.hpp"
#include "measure/surroundings.hpp"
#include "measure/survey.hpp"
#include "measure/trial.hpp"
#include "run/ceiling_plan.hpp"
#include "run/run_stamp.hpp"

namespace warpgauge {
namespace {

/// Nothing is known of the function, so it may round a few times and add long sums.
constexpr Accuracy kUnknownAccuracy{.roundings = 4, .terms = 1 << 16};

void require_plain(const Tensor& tensor, const std::string& name) {
  if (tensor.dtype < DType::fp16 || tensor.dtype > DType::int8 || tensor.rank < 0 ||
      tensor.rank > kMaxRank) {
    throw usage_error(name + " has no valid type or rank");
  }
  const Shape shape = tensor.shape();
  if (std::ranges::any_of(shape, [](int64_t n) { return n < 0; }))
    throw usage_error(name + " has a negative extent");
  if (size_in_bytes(tensor.dtype, shape) > 0 && !tensor.is_dense())
    throw usage_error(name + " must be contiguous");
}

std::vector<std::string> all_units() {
  std::vector<std::string> units;
  for (const DType dtype : find_benchmark(kFmaBenchmark).dtypes) units.push_back(to_string(dtype));
  for (const Parameter& parameter : find_benchmark(kTensorBenchmark).parameters) {
    if (parameter.name != "type") continue;
    for (const std::string& type : parameter.choices)
      units.push_back(std::string(kTensorPrefix) + type);
  }
  return units;
}

DType leading_type(const Bench& bench) {
  for (const Tensor& input : bench.inputs) {
    if (is_floating(input.dtype)) return input.dtype;
  }
  return bench.inputs.empty() ? bench.outputs.front().dtype : bench.inputs.front().dtype;
}

std::string unit_for(const Bench& bench) {
  const std::vector<std::string> units = all_units();
  if (!bench.unit.empty()) {
    if (std::ranges::count(units, bench.unit) == 0)
      throw usage_error(unknown_name("unit", bench.unit, units));
    return bench.unit;
  }
  const DType dtype = leading_type(bench);
  if (size_of(dtype) <= 2 && dtype != DType::boolean)
    return std::string(kTensorPrefix) + to_string(dtype);
  return dtype == DType::fp64 ? "fp64" : "fp32";
}

void set_cost(const Bench& bench, Problem& problem) {
  if (!std::isfinite(bench.flops) || bench.flops < 0 || bench.size_bytes.value_or(0) < 0)
    throw usage_error("bytes and flops must be finite, and not negative");
  Cost& cost = problem.streaming(bench.flops).cost;
  cost.unit = unit_for(bench);
  cost.is_integer = cost.unit.find("int") != std::string::npos;
  if (!bench.size_bytes) return;
  cost.written_bytes = std::min(cost.written_bytes, *bench.size_bytes);
  cost.read_bytes = *bench.size_bytes - cost.written_bytes;
}

/// What is kept of a GPU from one function to the next.
struct Station {
  explicit Station(const DeviceInfo& device) : rig(device) {}

  Rig rig;
  std::map<std::string, std::vector<Result>> ceiling_rows;
};

Station& current_station() {
  // They are never destroyed, since CUDA may have shut down by then.
  static auto& stations = *new std::map<int, Station>;
  const std::vector<DeviceInfo> devices = list_devices();
  const int index = current_device();
  return stations.try_emplace(index, devices.at(index)).first->second;
}

class OneImplementation final : public TrialHost {
 public:
  explicit OneImplementation(std::function<std::unique_ptr<Implementation>()> create)
      : create_(std::move(create)) {}

  std::unique_ptr<Implementation> create(const std::string& /*impl*/) override { return create_(); }
  void announce(const std::string& /*impl*/) override {}
  void release_memory() override {}

 private:
  std::function<std::unique_ptr<Implementation>()> create_;
};

const std::vector<Result>& measure_ceiling(Station& station, const Case& ceiling) {
  const Benchmark& benchmark = *ceiling.benchmark;
  const std::string key = benchmark.name + " " + to_string(ceiling.params);
  std::vector<Result>& rows = station.ceiling_rows[key];
  const auto could_be_better_now = [&](const Result& row) {
    return row.status == Status::out_of_memory || (is_busy(row) && !is_shared(station.rig.sensors));
  };
  if (!rows.empty() && !could_be_better_now(rows.front())) return rows;
  if (benchmark.probe) return rows = run_survey(station.rig, benchmark, ceiling.params, {}, [] {});
  OneImplementation host([&] {
    return std::make_unique<NativeImplementation>(benchmark.native.front().bind(ceiling.params),
                                                  true);
  });
  return rows = run_trial(station.rig, host, {benchmark, ceiling.params, ceiling.impls}, {});
}

/// `tensor` in device memory: itself, or a copy that `copies` keeps.
Tensor on_device(Tensor tensor, std::vector<DeviceBuffer>& copies) {
  if (tensor.data == nullptr || tensor.count() == 0) return tensor;
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, tensor.data), "asking where a tensor is");
  if (attributes.type == cudaMemoryTypeDevice && attributes.device == current_device())
    return tensor;
  std::byte* copy = copies.emplace_back(tensor.size_bytes()).data();
  check(cudaMemcpy(copy, tensor.data, tensor.size_bytes(), cudaMemcpyDefault), "copying a tensor");
  tensor.data = copy;
  return tensor;
}

Result measure_function(Station& station, const Bench& bench, Problem problem, TrialHost& host) {
  std::vector<DeviceBuffer> copies;
  std::vector<Tensor> inputs;
  std::vector<GivenOutput> expected;
  inputs.reserve(bench.inputs.size());
  expected.reserve(bench.outputs.size());
  for (const Tensor& input : bench.inputs) inputs.push_back(on_device(input, copies));
  for (const BenchOutput& output : bench.outputs)
    expected.push_back({on_device(output.expected, copies)});
  check(cudaDeviceSynchronize(), "waiting for the GPU");
  bool is_verified = true;
  for (GivenOutput& output : expected) {
    if (output.values.data == nullptr) {
      is_verified = is_verified && output.values.count() == 0;
    } else if (!bench.settings.tolerance.atol) {
      output.scale = typical_size(output.values, station.rig.stream.get());
    }
  }
  problem.reference = given_reference(expected);

  const Tensor& first =
      bench.inputs.empty() ? bench.outputs.front().expected : bench.inputs.front();
  Params params{{"dtype", to_string(leading_type(bench))}, {"shape", first.shape()}};
  params.update(bench.params);
  const Benchmark benchmark{.name = std::string(kUserGroup) + bench.name,
                            .problem = [&](const Params&) { return problem; }};
  Result row =
      run_trial(station.rig, host, {benchmark, params, {bench.impl}, inputs}, bench.settings)
          .front();
  row.size_class = "custom";
  if (row.status == Status::ok && !is_verified) {
    row.status = Status::unverified;
    row.reason = "there is no reference to check it by";
  }
  return row;
}

/// Its tensors and cost. It needs no GPU, and throws a usage error.
Problem problem_of(const Bench& bench) {
  if (trim(bench.name).empty()) throw usage_error("the name is empty");
  Problem problem;
  for (const Tensor& input : bench.inputs) {
    const std::string name = fmt::format("input{}", problem.inputs.size());
    require_plain(input, name);
    if (input.data == nullptr && input.count() > 0) throw usage_error(name + " has no data");
    problem.inputs.push_back({name, input.dtype, input.shape()});
  }
  for (const BenchOutput& output : bench.outputs) {
    const std::string name = fmt::format("output{}", problem.outputs.size());
    require_plain(output.expected, name);
    require_plain(Tensor{.dtype = output.dtype}, name);
    const Shape shape = output.expected.shape();
    if (const auto input = output.overwrites;
        input &&
        (*input < 0 || *input >= std::ssize(bench.inputs) ||
         bench.inputs[*input].dtype != output.dtype || bench.inputs[*input].shape() != shape)) {
      throw usage_error(name + " overwrites no input of its own type and shape");
    }
    Accuracy accuracy = kUnknownAccuracy;
    if (output.dtype == DType::fp8) accuracy.loss = 0x1p-3;
    problem.outputs.push_back({name, output.dtype, shape, accuracy, output.overwrites});
  }
  set_cost(bench, problem);
  return problem;
}

}  // namespace

ResultSet run_bench(const Bench& bench,
                    const std::function<std::unique_ptr<Implementation>()>& create) {
  const Problem problem = problem_of(bench);
  static std::recursive_mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  Station& station = current_station();
  const DeviceInfo& device = station.rig.device;
  // The caller gets its memory back, whatever happens.
  const std::unique_ptr<Arena, void (*)(Arena*)> lent(&station.rig.arena,
                                                      [](Arena* arena) { arena->release(); });
  check(cudaDeviceSynchronize(), "waiting for the GPU");

  ResultSet results{.runs = {stamped({.software = cuda_versions()}, device)}};
  Ceilings ceilings(device);
  for (const Case& ceiling : plan_ceilings_for({problem.cost}, device.memory_bytes)) {
    for (Result row : measure_ceiling(station, ceiling)) {
      ceilings.learn(row);
      if (!ceiling.benchmark->probe)
        ceilings.score(ceiling.benchmark->problem(ceiling.params).cost, row);
      results.results.push_back(std::move(row));
    }
  }
  station.rig.arena.release();
  OneImplementation host(create);
  Result& own = results.results.emplace_back(measure_function(station, bench, problem, host));
  ceilings.score(problem.cost, own);
  if (own.was_measured() && !own.find_metric(metric::kOfCeiling))
    own.notes.emplace_back("a ceiling could not be measured");
  for (Result& row : results.results) row.run = results.runs.front().id;
  return results;
}

}  // namespace warpgauge
