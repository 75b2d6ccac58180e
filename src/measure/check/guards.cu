#include "measure/check/guards.hpp"

#include <algorithm>

#include "gpu/device/launch.cuh"

namespace warpgauge {
namespace {

constexpr int kThreads = 256;

/// It varies along a band, so that a copy which runs over from one band into another shows too.
__device__ uint8_t guard_byte(int64_t offset) {
  return static_cast<uint8_t>(0xa5 + offset * 7 + int64_t{blockIdx.x} * 13);
}

__global__ void paint_kernel(uint8_t* const* bands) {
  for (int64_t i = threadIdx.x; i < Guards::kBandBytes; i += kThreads)
    bands[blockIdx.x][i] = guard_byte(i);
}

__global__ void inspect_kernel(const uint8_t* const* bands, bool* broken) {
  for (int64_t i = threadIdx.x; i < Guards::kBandBytes; i += kThreads) {
    if (bands[blockIdx.x][i] != guard_byte(i)) broken[blockIdx.x] = true;
  }
}

}  // namespace

void Guards::place(const std::vector<std::byte*>& bands, cudaStream_t stream) {
  constexpr int64_t kFewestBands = 4096;
  constexpr int64_t kPointerBytes = sizeof(std::byte*);
  count_ = static_cast<int>(bands.size());
  if (const auto room = std::max<int64_t>(count_, kFewestBands);
      room * kPointerBytes > bands_.size_bytes()) {
    bands_ = DeviceBuffer(room * kPointerBytes);
    broken_.emplace(room);
  }
  check(cudaMemcpyAsync(bands_.data(), static_cast<const void*>(bands.data()),
                        bands.size() * sizeof(std::byte*), cudaMemcpyHostToDevice, stream),
        "placing guards");
  check(cudaStreamSynchronize(stream), "placing guards");
}

void Guards::paint(cudaStream_t stream) const {
  launch_in_order(paint_kernel, {count_, kThreads}, stream,
                  reinterpret_cast<uint8_t**>(bands_.data()));
}

std::optional<int> Guards::first_broken(cudaStream_t stream) const {
  if (!broken_) return std::nullopt;
  bool* broken = reinterpret_cast<bool*>(broken_->data());
  std::fill_n(broken, count_, false);
  launch_in_order(inspect_kernel, {count_, kThreads}, stream,
                  reinterpret_cast<uint8_t**>(bands_.data()), broken);
  check(cudaStreamSynchronize(stream), "waiting for the GPU");
  const bool* first = std::find(broken, broken + count_, true);
  if (first == broken + count_) return std::nullopt;
  return static_cast<int>(first - broken);
}

}  // namespace warpgauge
