#include "api/boundary.hpp"

#include <array>
#include <bit>
#include <cstddef>

#include "core/error.hpp"
#include "core/json.hpp"
#include "measure/spec/c_calls.hpp"

namespace warpgauge::api {
namespace {

static_assert(sizeof(Tensor) == sizeof(wg_tensor) &&
              offsetof(Tensor, strides) == offsetof(wg_tensor, strides));
static_assert(static_cast<int>(DType::uint8) == WG_UINT8 && kMaxRank == WG_MAX_RANK);
static_assert(static_cast<int>(ErrorKind::usage) + 1 == WG_ERROR_USAGE &&
              static_cast<int>(ErrorKind::failed) + 1 == WG_ERROR_FAILED);

/// No case has so many, so a larger count is taken for a mistake before its list is read.
constexpr int32_t kMostTensors = 1 << 16;

thread_local std::array<char, 2048> last_error{};

std::vector<Tensor> tensors_from_c(const wg_tensor* tensors, int32_t count) {
  if (count < 0 || count > kMostTensors || (count > 0 && tensors == nullptr)) {
    throw usage_error("the call's list of tensors is null, or its count is out of range");
  }
  std::vector<Tensor> converted;
  converted.reserve(count);
  for (int32_t i = 0; i < count; ++i) converted.push_back(from_c(tensors[i]));
  return converted;
}

template <class Declared>
Json tensor_json(const Declared& tensor) {
  return {{"name", tensor.name}, {"dtype", to_string(tensor.dtype)}, {"shape", tensor.shape}};
}

}  // namespace

void set_last_error(const std::string& message) noexcept {
  last_error = {};
  message.copy(last_error.data(), last_error.size() - 1);
}

wg_status guarded(const std::function<void()>& action) noexcept {
  try {
    action();
    return WG_OK;
  } catch (const Error& error) {
    set_last_error(error.what());
    return static_cast<wg_status>(static_cast<int>(error.kind()) + 1);
  } catch (const std::exception& error) {
    set_last_error(error.what());
    return WG_ERROR_FAILED;
  }
}

void throw_unless_ok(wg_status status) {
  if (status != WG_OK) throw Error(error_kind_of(status), last_error.data());
}

Tensor from_c(const wg_tensor& tensor) { return std::bit_cast<Tensor>(tensor); }

Call from_c(const wg_call& call) {
  if ((call.flags & ~uint64_t{WG_NO_PDL | WG_NO_CLUSTERS}) != 0)
    throw usage_error("the call has a flag that this version does not know");
  return {tensors_from_c(call.inputs, call.input_count),
          tensors_from_c(call.outputs, call.output_count),
          {.stream = static_cast<cudaStream_t>(call.stream),
           .workspace = call.workspace,
           .pdl = (call.flags & WG_NO_PDL) == 0,
           .clusters = (call.flags & WG_NO_CLUSTERS) == 0,
           .bad_index = call.bad_index}};
}

std::string describe_case(const Benchmark& benchmark, const Params& params,
                          int64_t workspace_bytes) {
  const Problem problem = benchmark.problem(params);
  Json inputs = Json::array();
  Json outputs = Json::array();
  for (const Input& input : problem.inputs) inputs.push_back(tensor_json(input));
  for (const Output& output : problem.outputs) {
    outputs.push_back(tensor_json(output));
    outputs.back()["overwrites"] = output.overwrites ? Json(*output.overwrites) : Json();
  }
  return dump_json({{"benchmark", benchmark.name},
                    {"params", to_json(params)},
                    {"inputs", inputs},
                    {"outputs", outputs},
                    {"workspace_bytes", workspace_bytes},
                    {"read_bytes", problem.cost.read_bytes},
                    {"written_bytes", problem.cost.written_bytes},
                    {"flops", problem.cost.flops}});
}

}  // namespace warpgauge::api

const char* wg_last_error() { return warpgauge::api::last_error.data(); }
