#pragma once

// The referee of wg_bench_run(): expected values, or a reference function in fp64.

#include <functional>
#include <memory>
#include <vector>

#include "measure/referee/user_case.hpp"
#include "measure/spec/problem.hpp"

namespace warpgauge {

struct NativeReference {
  /// For each output. One without data is not checked.
  std::vector<Tensor> expected;

  /// If set, it takes the place of `expected`. Its floating-point tensors are in fp64.
  std::function<void(const Call&)> function;
};

/// The tensors of `reference` are in `place`, and outlive the referee, as `problem` does.
std::unique_ptr<Referee> make_native_referee(const Place& place, const Problem& problem,
                                             NativeReference reference, const Allowance& allowance);

}  // namespace warpgauge
