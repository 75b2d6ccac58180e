#include "gpu/device/launch.cuh"
#include "measure/inputs/generator.cuh"
#include "probes/health/pattern.hpp"

namespace warpgauge::health {
namespace {

__device__ uint64_t word_at(const void* word, const WordPattern& pattern) {
  if (pattern.key == 0) return pattern.bits;
  return pattern.bits ^ random_bits(pattern.key, reinterpret_cast<uint64_t>(word));
}

__global__ void pass_kernel(ulonglong2* pairs, int64_t count, WordPattern held, WordPattern next,
                            Damage* damage) {
  const auto examine = [&](const void* word, uint64_t found) {
    const uint64_t expected = word_at(word, held);
    if (found == expected || atomicAdd(&damage->words, 1ULL) > 0) return;
    damage->address = reinterpret_cast<uint64_t>(word);
    damage->expected = expected;
    damage->found = found;
  };
  for (int64_t i = thread_in_grid(); i < count; i += threads_in_grid()) {
    if (damage != nullptr) {
      const ulonglong2 found = pairs[i];
      examine(&pairs[i].x, found.x);
      examine(&pairs[i].y, found.y);
    }
    pairs[i] = {word_at(&pairs[i].x, next), word_at(&pairs[i].y, next)};
  }
}

}  // namespace

void launch_pass(const DeviceBuffer& buffer, WordPattern held, WordPattern next, Damage* damage,
                 cudaStream_t stream) {
  const int64_t count = buffer.size_bytes() / int64_t{sizeof(ulonglong2)};
  launch_in_order(pass_kernel, striding_grid(count), stream,
                  reinterpret_cast<ulonglong2*>(buffer.data()), count, held, next, damage);
}

}  // namespace warpgauge::health
