#pragma once

#include <cstdint>
#include <string>

#include "gpu/handles.hpp"
#include "gpu/nvml.hpp"
#include "measure/checker.hpp"
#include "measure/gate.hpp"
#include "measure/guards.hpp"

namespace warpgauge {

/// One allocation that serves case after case, since cudaMalloc and cudaFree take milliseconds.
class Arena {
 public:
  /// At least `size_bytes`, with any content. What it gave before is gone.
  std::byte* reserve(int64_t size_bytes);

  void release() { buffer_ = {}; }
  [[nodiscard]] int64_t size_bytes() const { return buffer_.size_bytes(); }

 private:
  DeviceBuffer buffer_;
};

/// All that a process keeps in order to measure on the current GPU.
struct Rig {
  explicit Rig(const std::string& uuid) : sensors(uuid) {}

  Sensors sensors;
  Stream stream;
  Gate gate;
  CacheEvictor evictor;
  Guards guards;
  DeviceChecker checker;
  Arena arena;
};

}  // namespace warpgauge
