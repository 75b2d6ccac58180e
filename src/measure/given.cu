#include <array>
#include <numeric>

#include "gpu/handles.hpp"
#include "measure/given.hpp"
#include "measure/in_turn.hpp"
#include "measure/reference.cuh"

namespace warpgauge {
namespace {

constexpr int kExponents = 256;
using ExponentCounts = std::array<unsigned long long, kExponents>;

Reference one_output(int output, const GivenOutput& given) {
  return element_reference(given.values.count(), [=] WG_HOST_DEVICE(const Io& io, int64_t i) {
    io.expect(output, i, read_element(given.values.data, given.values.dtype, i), given.scale);
  });
}

/// Counts the finite values other than 0 by the exponent of their magnitude as a float.
__global__ void count_exponents(const void* data, DType dtype, int64_t count,
                                unsigned long long* totals) {
  __shared__ unsigned counts[kExponents];
  for (unsigned e = threadIdx.x; e < kExponents; e += blockDim.x) counts[e] = 0;
  __syncthreads();
  for (int64_t i = thread_in_grid(); i < count; i += threads_in_grid()) {
    const float size = fabsf(static_cast<float>(read_element(data, dtype, i)));
    if (size > 0 && std::isfinite(size)) atomicAdd(&counts[__float_as_uint(size) >> 23U], 1U);
  }
  __syncthreads();
  for (unsigned e = threadIdx.x; e < kExponents; e += blockDim.x) {
    if (counts[e] > 0) atomicAdd(&totals[e], static_cast<unsigned long long>(counts[e]));
  }
}

double typical_size_of(const ExponentCounts& counts) {
  constexpr int kGap = 4;
  const double all = std::accumulate(counts.begin(), counts.end(), 0.0);
  double seen = 0;
  double squares = 0;
  for (int e = 0, empty = 0; e < kExponents; ++e) {
    const auto count = static_cast<double>(counts.at(e));
    empty = count == 0 ? empty + 1 : 0;
    if (empty >= kGap && seen >= std::max(16.0, all / 100)) break;
    seen += count;
    squares += count * std::ldexp(2.0, 2 * (e - 127));
  }
  return seen > 0 ? std::sqrt(squares / seen) : 0;
}

}  // namespace

Reference given_reference(const std::vector<GivenOutput>& outputs) {
  std::vector<Reference> parts;
  for (int i = 0; i < std::ssize(outputs); ++i) {
    if (outputs[i].values.data != nullptr) parts.push_back(one_output(i, outputs[i]));
  }
  return in_turn(parts);
}

double typical_size(const Tensor& values, cudaStream_t stream) {
  ExponentCounts counts{};
  const DeviceBuffer on_card(sizeof counts);
  check(cudaMemsetAsync(on_card.data(), 0, sizeof counts, stream), "clearing a buffer");
  launch_in_order(count_exponents, striding_grid(values.count()), stream, values.data, values.dtype,
                  values.count(), reinterpret_cast<unsigned long long*>(on_card.data()));
  check(cudaMemcpyAsync(counts.data(), on_card.data(), sizeof counts, cudaMemcpyDefault, stream),
        "copying");
  check(cudaStreamSynchronize(stream), "waiting for the GPU");
  return typical_size_of(counts);
}

}  // namespace warpgauge
