#pragma once

// In the C API, a kernel's Preparation turns the weights, which are its last inputs,
// into one vector of bytes. A launch takes it after the inputs that the kernel still reads, and the
// caller may free the others.

#include "measure/spec/problem.hpp"

namespace warpgauge::api {

class PreparedCalls {
 public:
  /// A preparation takes the problem's inputs from `first_weight`, and a launch the first
  /// `kept_inputs`.
  PreparedCalls(const Problem& problem, int64_t prepared_bytes, int64_t first_weight,
                int64_t kept_inputs);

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
