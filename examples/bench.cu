// Measures a CUDA kernel of your own. CMakeLists.txt beside it builds it.

#include <cmath>
#include <iostream>
#include <vector>
#include <warpgauge/warpgauge.hpp>

namespace {
__global__ void square(const float* x, float* y) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = x[i] * x[i];
}
}  // namespace

int main() try {
  constexpr int kCount = 1 << 24;
  std::vector<float> x(kCount);
  std::vector<float> y(kCount);
  for (int i = 0; i < kCount; ++i) {
    x[i] = std::sin(static_cast<float>(i));
    y[i] = x[i] * x[i];
  }
  const auto launch = [](const wg_call& call) {
    square<<<kCount / 256, 256, 0, static_cast<cudaStream_t>(call.stream)>>>(
        static_cast<const float*>(call.inputs[0].data), static_cast<float*>(call.outputs[0].data));
  };
  const wg::Result result = wg::bench("square", launch, {wg::tensor(x.data(), WG_FP32, {kCount})},
                                      {wg::expect(wg::tensor(y.data(), WG_FP32, {kCount}))});
  std::cout << result << '\n';
  result.save("results/square");
  return result.ok() ? 0 : 1;
} catch (const wg::Error& error) {
  std::cerr << error.what() << '\n';
  return error.status() == WG_ERROR_NO_GPU ? 3 : 1;
}
