// The launch of `warpgauge.ops`. ctypes is slow to fill a struct, so Python describes a call once,
// and then passes only its addresses.

#include <vector>

#include "api/boundary.hpp"
#include "gpu/host/check.hpp"
#include "gpu/host/handles.hpp"

namespace warpgauge::api {
namespace {

/// Beside those of wg_status. `Status` in _library.py has it too.
constexpr int kBadIndex = -1;

bool is_capturing(cudaStream_t stream) {
  cudaStreamCaptureStatus status{};
  check(cudaStreamIsCapturing(stream, &status), "asking whether the stream is captured");
  return status != cudaStreamCaptureStatusNone;
}

/// The flag is in host memory, so neither clearing nor reading it takes work on the stream.
int launch_and_wait(const wg_case* self, wg_call call) {
  static thread_local const PinnedBuffer flag(sizeof(int32_t));
  call.bad_index = reinterpret_cast<int32_t*>(flag.data());
  *call.bad_index = 0;
  throw_unless_ok(wg_case_launch(self, &call));
  // Asking sees the end of a short kernel 0.6 us sooner than waiting does.
  constexpr int kMostQuestions = 32;
  auto* const stream = static_cast<cudaStream_t>(call.stream);
  cudaError_t status = cudaErrorNotReady;
  for (int i = 0; i < kMostQuestions && status == cudaErrorNotReady; ++i)
    status = cudaStreamQuery(stream);
  check(status == cudaErrorNotReady ? cudaStreamSynchronize(stream) : status,
        "waiting for the GPU");
  return *call.bad_index == 0 ? WG_OK : kBadIndex;
}

}  // namespace
}  // namespace warpgauge::api

/// wg_case_launch() on `layout`, with these `addresses`: those of the inputs, the outputs, the
/// workspace and the stream. If it `indexes`, it waits for the outcome, except in a capture.
extern "C" int wg_ops_launch(const wg_case* self, const wg_call* layout, void* const* addresses,
                             int indexes) {
  using namespace warpgauge::api;
  int status = WG_OK;
  const wg_status failure = guarded([&] {
    static thread_local std::vector<wg_tensor> tensors;
    wg_call call = *layout;
    tensors.assign(call.inputs, call.inputs + call.input_count);
    tensors.insert(tensors.end(), call.outputs, call.outputs + call.output_count);
    for (wg_tensor& tensor : tensors) tensor.data = *addresses++;
    call.inputs = tensors.data();
    call.outputs = tensors.data() + call.input_count;
    call.workspace = addresses[0];
    call.stream = addresses[1];
    const bool waits = indexes != 0 && !is_capturing(static_cast<cudaStream_t>(call.stream));
    status = waits ? launch_and_wait(self, call) : wg_case_launch(self, &call);
  });
  return failure == WG_OK ? status : failure;
}
