#pragma once

// In the C API, a kernel's Preparation turns the weights, which are all its inputs but the first,
// into one vector of bytes. That takes their place in a launch, so the caller may free them.

#include "measure/spec/problem.hpp"

namespace warpgauge::api {

class PreparedCalls {
 public:
  PreparedCalls(const Problem& problem, int64_t prepared_bytes);

  /// Each checks the caller's tensors, and gives the call as the kernel takes it. The tensors that
  /// the caller does not pass have no data.
  [[nodiscard]] Call for_preparation(const Call& given) const;
  [[nodiscard]] Call for_launch(Call given) const;

 private:
  Problem preparation_;
  Problem launch_;
  Call blank_;
};

}  // namespace warpgauge::api
