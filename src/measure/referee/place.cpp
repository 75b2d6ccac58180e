#include "measure/referee/place.hpp"

#include <cstring>

#include "gpu/host/check.hpp"
#include "gpu/host/handles.hpp"

namespace warpgauge {

void Place::copy(void* to, const void* from, int64_t size_bytes) const {
  if (size_bytes == 0) return;
  if (!on_gpu) return void(std::memcpy(to, from, size_bytes));
  check(cudaMemcpyAsync(to, from, size_bytes, cudaMemcpyDefault, stream), "copying an input");
}

void Place::wait() const {
  if (on_gpu) check(cudaStreamSynchronize(stream), "waiting for the GPU");
}

std::byte* totals_memory() {
  // It is never freed, since CUDA may have shut down by then.
  static const auto& memory = *new PinnedBuffer(kTotalsBytes);
  return memory.data();
}

}  // namespace warpgauge
