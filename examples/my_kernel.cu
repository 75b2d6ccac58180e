// A plugin in CUDA: warpgauge run rms_norm --plugin examples/my_kernel.cu

#include <cuda_fp16.h>
#include <warpgauge/plugin.h>

#include <cub/block/block_reduce.cuh>

namespace {

constexpr int kThreads = 256;

__global__ void norm_kernel(const __half* x, const __half* w, __half* y, int64_t width, float eps) {
  const int64_t start = blockIdx.x * width;
  float squares = 0;
  for (int64_t i = threadIdx.x; i < width; i += kThreads) {
    const float value = x[start + i];
    squares += value * value;
  }
  __shared__ float scale;
  squares = cub::BlockReduce<float, kThreads>().Sum(squares);
  if (threadIdx.x == 0) scale = rsqrtf(squares / static_cast<float>(width) + eps);
  __syncthreads();
  for (int64_t i = threadIdx.x; i < width; i += kThreads)
    y[start + i] = __half2float(x[start + i]) * scale * __half2float(w[i]);
}

}  // namespace

WG_PLUGIN(rms_norm) {
  const wg_tensor& x = call->inputs[0];
  if (x.dtype != WG_FP16 || x.rank != 2) {
    self->why = "it takes a matrix in fp16";
    return WG_ERROR_UNSUPPORTED;
  }
  norm_kernel<<<x.shape[0], kThreads, 0, static_cast<cudaStream_t>(call->stream)>>>(
      static_cast<const __half*>(x.data), static_cast<const __half*>(call->inputs[1].data),
      static_cast<__half*>(call->outputs[0].data), x.shape[1],
      static_cast<float>(wg_number(self, "eps")));
  const cudaError_t status = cudaGetLastError();
  self->why = cudaGetErrorString(status);
  return status == cudaSuccess ? WG_OK : WG_ERROR_FAILED;
}
