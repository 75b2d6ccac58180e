#include "measure/spec/c_calls.hpp"

namespace warpgauge {

wg_call to_c(const Call& call) {
  const LaunchContext& context = call.context;
  return {.inputs = reinterpret_cast<const wg_tensor*>(call.inputs.data()),
          .outputs = reinterpret_cast<const wg_tensor*>(call.outputs.data()),
          .input_count = static_cast<int32_t>(call.inputs.size()),
          .output_count = static_cast<int32_t>(call.outputs.size()),
          .stream = context.stream,
          .workspace = context.workspace,
          .flags = static_cast<uint64_t>((context.pdl ? 0 : WG_NO_PDL) |
                                         (context.clusters ? 0 : WG_NO_CLUSTERS))};
}

ErrorKind error_kind_of(wg_status status) {
  const bool has_kind = status >= WG_ERROR_USAGE && status <= WG_ERROR_FAILED;
  return has_kind ? static_cast<ErrorKind>(status - 1) : ErrorKind::failed;
}

Call call_without_data(const Problem& problem) {
  Call call;
  for (const Input& input : problem.inputs) {
    call.inputs.push_back(Tensor::contiguous(nullptr, input.dtype, input.shape));
  }
  for (const Output& output : problem.outputs) {
    call.outputs.push_back(Tensor::contiguous(nullptr, output.dtype, output.shape));
  }
  return call;
}

}  // namespace warpgauge
