#include "api/prepared.hpp"

#include <algorithm>

#include "measure/spec/c_calls.hpp"

namespace warpgauge::api {
namespace {

constexpr const char* kName = "the prepared weights";

void* aligned_data(const Tensor& prepared) {
  if (reinterpret_cast<uintptr_t>(prepared.data) % 16 != 0)
    throw usage_error(std::string(kName) + " must be aligned to 16 bytes");
  return prepared.data;
}

}  // namespace

PreparedCalls::PreparedCalls(const Problem& problem, int64_t prepared_bytes, int64_t first_weight,
                             int64_t kept_inputs)
    : preparation_{.inputs = {problem.inputs.begin() + first_weight, problem.inputs.end()},
                   .outputs = {{kName, DType::uint8, {prepared_bytes}}}},
      launch_{.inputs = {problem.inputs.begin(), problem.inputs.begin() + kept_inputs},
              .outputs = problem.outputs},
      blank_(call_without_data(problem)) {
  launch_.inputs.push_back({kName, DType::uint8, {prepared_bytes}});
}

Call PreparedCalls::for_preparation(const Call& given) const {
  preparation_.validate(given);
  Call call{blank_.inputs, blank_.outputs, given.context};
  std::ranges::copy(given.inputs, call.inputs.end() - std::ssize(given.inputs));
  call.context.prepared = aligned_data(given.outputs.front());
  return call;
}

Call PreparedCalls::for_launch(Call given) const {
  launch_.validate(given);
  given.context.prepared = aligned_data(given.inputs.back());
  given.inputs.pop_back();
  given.inputs.insert(given.inputs.end(), blank_.inputs.begin() + std::ssize(given.inputs),
                      blank_.inputs.end());
  return given;
}

}  // namespace warpgauge::api
