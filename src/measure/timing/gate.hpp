#pragma once

#include <functional>

#include "gpu/host/handles.hpp"

namespace warpgauge {

/// A kernel that holds a stream until the host has queued the work behind it, so that the work
/// starts with no wait for the host. It gives up after a while, since that work may wait for it.
class Gate {
 public:
  Gate();

  /// Calls `enqueue` behind the gate. False if the gate gave up before `enqueue` returned.
  bool hold(cudaStream_t stream, const std::function<void()>& enqueue);

 private:
  PinnedBuffer flags_;
  unsigned ticket_ = 0;
};

/// Fills L2 with clean lines that nothing else uses. Writing would do it too, but would leave dirty
/// lines for the timed kernel to write back.
class CacheEvictor {
 public:
  CacheEvictor();

  /// The stream must be idle.
  void evict(cudaStream_t stream) const;

  /// Lines loaded with evict_last, as torch.compile loads what it reads twice, outlive any amount
  /// of other reading. This makes them ordinary lines.
  static void unpin_lines();

 private:
  DeviceBuffer zeros_;
};

}  // namespace warpgauge
