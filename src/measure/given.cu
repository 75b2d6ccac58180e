#include "gpu/handles.hpp"
#include "measure/given.hpp"
#include "measure/reference.cuh"

namespace warpgauge {
namespace {

Reference one_output(int output, const GivenOutput& given) {
  return element_reference(given.values.count(), [=] WG_HOST_DEVICE(const Io& io, int64_t i) {
    io.expect(output, i, read_element(given.values.data, given.values.dtype, i), given.scale);
  });
}

__global__ void add_squares(const void* data, DType dtype, int64_t count, double* total) {
  double sum = 0;
  for (int64_t i = thread_in_grid(); i < count; i += threads_in_grid()) {
    const double value = read_element(data, dtype, i);
    if (std::isfinite(value * value)) sum += value * value / static_cast<double>(count);
  }
  for (int apart = kWarpSize / 2; apart > 0; apart /= 2) sum += __shfl_xor_sync(~0U, sum, apart);
  if (threadIdx.x % kWarpSize == 0) atomicAdd(total, sum);
}

}  // namespace

Reference given_reference(const std::vector<GivenOutput>& outputs) {
  std::vector<Reference> parts;
  for (int i = 0; i < std::ssize(outputs); ++i) {
    if (outputs[i].values.data != nullptr) parts.push_back(one_output(i, outputs[i]));
  }
  return {[parts](const CheckIo& io, cudaStream_t stream) {
            for (const Reference& part : parts) part.on_device(io, stream);
          },
          [parts](const CheckIo& io) {
            for (const Reference& part : parts) part.on_host(io);
          }};
}

double root_mean_square(const Tensor& values, cudaStream_t stream) {
  const DeviceBuffer on_card(sizeof(double));
  double mean = 0;
  check(cudaMemsetAsync(on_card.data(), 0, sizeof mean, stream), "clearing a buffer");
  launch_in_order(add_squares, striding_grid(values.count()), stream, values.data, values.dtype,
                  values.count(), reinterpret_cast<double*>(on_card.data()));
  check(cudaMemcpyAsync(&mean, on_card.data(), sizeof mean, cudaMemcpyDefault, stream), "copying");
  check(cudaStreamSynchronize(stream), "waiting for the GPU");
  return std::sqrt(mean);
}

}  // namespace warpgauge
