#include "measure/check/corner.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "gpu/device/types.cuh"
#include "gpu/host/check.hpp"

namespace warpgauge {

std::vector<std::vector<double>> read_corner(const Tensor& tensor, const Stream& stream) {
  constexpr int64_t kSide = 6;
  const int64_t rows = tensor.rank < 2 ? 1 : tensor.extents.at(tensor.rank - 2);
  const int64_t width = std::min(kSide, tensor.width());
  const int64_t element_bytes = size_of(tensor.dtype);
  std::vector<std::vector<double>> corner;
  for (int64_t row = 0; row < std::min(kSide, rows) && tensor.count() > 0; ++row) {
    std::array<double, kSide> bytes{};
    check(cudaMemcpyAsync(bytes.data(), tensor.as<char>() + row * tensor.width() * element_bytes,
                          width * element_bytes, cudaMemcpyDeviceToHost, stream.get()),
          "reading an output");
    stream.synchronize();
    std::vector<double>& values = corner.emplace_back();
    for (int64_t i = 0; i < width; ++i) {
      values.push_back(read_element(bytes.data(), tensor.dtype, i));
      if (!std::isfinite(values.back())) return {};
    }
  }
  return corner;
}

}  // namespace warpgauge
