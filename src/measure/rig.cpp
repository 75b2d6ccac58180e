#include "measure/rig.hpp"

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "gpu/host/devices.hpp"

namespace warpgauge {

std::byte* Arena::reserve(int64_t size_bytes) {
  const MemoryInfo memory = memory_info();
  // Peers allocate beside the arena, so it keeps no more than this that a case does not use.
  const int64_t most_idle_bytes = memory.total_bytes / 6;
  const int64_t held_bytes = buffer_.size_bytes();
  if (size_bytes <= held_bytes && held_bytes - size_bytes <= most_idle_bytes) return buffer_.data();

  const int64_t available_bytes = memory.free_bytes + held_bytes;
  if (size_bytes > available_bytes) {
    throw Error(ErrorKind::out_of_memory,
                fmt::format("the case needs {} bytes ({}), and {} are free", size_bytes,
                            format_bytes(static_cast<double>(size_bytes)),
                            format_bytes(static_cast<double>(available_bytes))));
  }
  release();
  buffer_ = DeviceBuffer(size_bytes);
  return buffer_.data();
}

double Rig::time_us(const std::function<void()>& enqueue, const std::function<void()>& prepare) {
  constexpr int kTries = 5;
  for (int attempt = 0; attempt < kTries; ++attempt) {
    stream.synchronize();
    if (prepare) prepare();
    const bool held = gate.hold(stream.get(), [&] {
      start.record(stream.get());
      enqueue();
      stop.record(stream.get());
    });
    if (held) return stop.since_us(start);
  }
  throw unsupported_error("its launches wait for the GPU, so they cannot be queued behind a gate");
}

}  // namespace warpgauge
