#pragma once

// In the C API, a kernel's Preparation turns the weights, which are all its inputs but the first,
// into one vector of bytes. A launch takes it after the inputs that the kernel still reads, and the
// caller may free the others.

#include "measure/spec/problem.hpp"

namespace warpgauge::api {

class PreparedCalls {
 public:
  /// A launch takes the first `kept_inputs` of the problem's.
  PreparedCalls(const Problem& problem, int64_t prepared_bytes, int64_t kept_inputs);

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
