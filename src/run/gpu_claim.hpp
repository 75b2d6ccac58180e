#pragma once

#include <string>

#include "core/files.hpp"

namespace warpgauge {

/// Keeps two checks, or two ranks, on one host from taking the same GPU or link at once. It is a
/// name in the kernel, which needs no file and goes when the process does.
class GpuClaim {
 public:
  explicit GpuClaim(const std::string& name);

  [[nodiscard]] bool is_refused() const { return is_refused_; }

 private:
  FileDescriptor socket_;
  bool is_refused_ = false;
};

constexpr const char* kClaimedReason =
    "another warpgauge on this host has it; start no more ranks than there are GPUs";

}  // namespace warpgauge
