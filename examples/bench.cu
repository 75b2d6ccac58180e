// Measures a CUDA kernel of your own. CMakeLists.txt beside it builds it.

#include <cmath>
#include <iostream>
#include <vector>
#include <warpgauge/warpgauge.hpp>

namespace {
template <class T>
__global__ void square(const T* x, T* y) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = x[i] * x[i];
}

constexpr int kCount = 1 << 24;

template <class T>
void launch(const wg_call& call) {
  square<<<kCount / 256, 256, 0, static_cast<cudaStream_t>(call.stream)>>>(
      static_cast<const T*>(call.inputs[0].data), static_cast<T*>(call.outputs[0].data));
}
}  // namespace

int main() try {
  std::vector<float> x(kCount);
  for (int i = 0; i < kCount; ++i) x[i] = std::sin(static_cast<float>(i));
  wg::BenchOptions options;
  options.reference = launch<double>;  // For a real kernel, its plainest form.
  const wg::Result result =
      wg::bench("square", launch<float>, {wg::tensor(x.data(), WG_FP32, {kCount})},
                {wg::output(WG_FP32, {kCount})}, options);
  std::cout << result << '\n';
  result.save("results/square");
  return result.ok() ? 0 : 1;
} catch (const wg::Error& error) {
  std::cerr << error.what() << '\n';
  return error.status() == WG_ERROR_NO_GPU ? 3 : 1;
}
