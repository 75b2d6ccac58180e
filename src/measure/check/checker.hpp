#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/result.hpp"
#include "gpu/host/handles.hpp"
#include "measure/check/check_io.hpp"
#include "measure/check/flaw.hpp"

namespace warpgauge {

/// A finished call, and the generators that its inputs were filled from.
struct Evidence {
  const Problem& problem;
  const Call& call;
  std::span<const InputGenerator> generators;
  ToleranceOverride tolerance;
  Author author = Author::us;
  /// If not null, set if zeros in place of the outputs would be wrong.
  bool* could_fail = nullptr;
};

/// Compares every element of the outputs with the reference, and every input that is not written
/// in place with its generator. Tensors are in host memory.
std::optional<Flaw> check_on_host(const Evidence& evidence);

/// The same for tensors on the GPU, in the order of the call's stream. It waits for the result.
class DeviceChecker {
 public:
  DeviceChecker();

  [[nodiscard]] std::optional<Flaw> check(const Evidence& evidence);

 private:
  DeviceBuffer inputs_;
  DeviceBuffer sinks_;
  DeviceBuffer reports_;
  DeviceBuffer scratch_;
};

/// Expects output 0 to equal input 0, as the checker does of an input that must not change.
Reference copy_reference(int64_t count);

}  // namespace warpgauge
