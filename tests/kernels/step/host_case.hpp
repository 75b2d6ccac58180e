#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "measure/check/checker.hpp"
#include "measure/spec/benchmark.hpp"
#include "measure/spec/c_calls.hpp"

namespace warpgauge::testing {

/// A case's tensors in host memory, with its inputs drawn and its outputs poisoned.
class HostCase {
 public:
  HostCase(const std::string& benchmark, const Params& given, uint64_t seed = 1)
      : params(find_benchmark(benchmark).complete(given)),
        problem(find_benchmark(benchmark).problem(params)),
        call(call_without_data(problem)) {
    for (int i = 0; i < std::ssize(call.inputs); ++i) {
      call.inputs[i].data = allocate(call.inputs[i].size_bytes());
      generators_.push_back(make_generator(problem, i, seed, Pattern::random));
      fill_on_host(generators_.back(), call.inputs[i]);
    }
    for (size_t i = 0; i < call.outputs.size(); ++i) {
      const auto input = problem.outputs[i].overwrites;
      call.outputs[i].data =
          input ? call.inputs[*input].data : allocate(call.outputs[i].size_bytes());
    }
  }

  HostCase(const HostCase&) = delete;
  HostCase& operator=(const HostCase&) = delete;

  void* allocate(int64_t size_bytes) {
    return memory_.emplace_back(size_bytes, std::byte{0xff}).data();
  }

  /// Why the outputs are wrong, or nothing.
  [[nodiscard]] std::string flaw(Author author = Author::us,
                                 const ToleranceOverride& tolerance = {}) const {
    return check_on_host({problem, call, generators_, tolerance, author}).value_or(Flaw{}).reason;
  }

  Params params;
  Problem problem;
  Call call;

 private:
  std::vector<std::vector<std::byte>> memory_;
  std::vector<InputGenerator> generators_;
};

inline Params with(Params params, const Params& changes) {
  params.update(changes);
  return params;
}

/// The benchmark's own small cases. Those with many rows get few, which the host can afford.
inline std::vector<Params> small_steps(const std::string& benchmark, int64_t most_rows) {
  std::vector<Params> cases = find_benchmark(benchmark).sizes.by_class(SizeClass::small, {});
  for (Params& params : cases) {
    Shape shape = params.shape();
    shape[0] = std::min(shape[0], most_rows);
    if (benchmark == "step/prefill" && shape[0] * shape[1] > most_rows) {
      shape[1] = most_rows / shape[0];
      if (params.find("window") != nullptr) params.set("window", shape[1] / 2 + 1);
    }
    params.set("shape", shape);
  }
  return cases;
}

}  // namespace warpgauge::testing
