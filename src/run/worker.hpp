#pragma once

#include <memory>
#include <string>

#include "measure/spec/implementation.hpp"
#include "run/protocol.hpp"

namespace warpgauge {

/// The implementations that the worker's process brings beside the native ones.
class PeerProvider {
 public:
  PeerProvider() = default;
  PeerProvider(const PeerProvider&) = delete;
  PeerProvider& operator=(const PeerProvider&) = delete;
  virtual ~PeerProvider() = default;

  [[nodiscard]] virtual Ready describe() const = 0;
  virtual std::unique_ptr<Implementation> create(const Request& request,
                                                 const std::string& impl) = 0;
  virtual void release_memory() = 0;
};

/// Measures on one GPU until the supervisor closes the channel, and returns the exit code.
/// `peers` may be null.
int serve(int device, PeerProvider* peers);

/// The same for a health check, on the GPU that this value of CUDA_VISIBLE_DEVICES shows. It says
/// how it finds that GPU, and leaves it alone until the first request.
int serve_check(const std::string& visible);

}  // namespace warpgauge
