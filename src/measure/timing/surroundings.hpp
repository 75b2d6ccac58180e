#pragma once

// What else bears on a time: other processes on the GPU, and the load that came before.

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "core/result.hpp"
#include "gpu/host/nvml.hpp"

namespace warpgauge {

/// Whether NVML lists a second process on the GPU. Ask while this one has a context.
bool is_shared(const Sensors& sensors);

/// The rows that `measure` gives, marked as busy if the GPU is shared before or after it.
std::vector<Result> marked_if_shared(const Sensors& sensors,
                                     const std::function<std::vector<Result>()>& measure);

/// A power cap outlasts its cause, so one benchmark's load would slow the start of the next.
class Rest {
 public:
  using Reasons = std::function<std::vector<std::string>()>;

  explicit Rest(Reasons throttle_reasons,
                std::chrono::milliseconds patience = std::chrono::seconds(2));

  /// Waits for the cap to lift, unless the last case was of the same benchmark.
  void before(const std::string& benchmark);

 private:
  Reasons throttle_reasons_;
  std::chrono::milliseconds patience_;
  std::string last_benchmark_;
};

}  // namespace warpgauge
