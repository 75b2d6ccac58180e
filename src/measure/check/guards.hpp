#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "gpu/host/handles.hpp"

namespace warpgauge {

/// Bands of known bytes beside buffers, which show a write out of bounds.
class Guards {
 public:
  static constexpr int64_t kBandBytes = 4096;

  /// Replaces the bands by those that start at these addresses.
  void place(const std::vector<std::byte*>& bands, cudaStream_t stream);

  /// Writes the known bytes.
  void paint(cudaStream_t stream) const;

  /// The number of the first band that has changed. It waits for the stream.
  [[nodiscard]] std::optional<int> first_broken(cudaStream_t stream) const;

 private:
  DeviceBuffer bands_;
  std::optional<PinnedBuffer> broken_;
  int count_ = 0;
};

}  // namespace warpgauge
