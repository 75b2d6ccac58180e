#pragma once

// A user's own function on the user's own data, measured in the user's process.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "measure/implementation.hpp"
#include "measure/settings.hpp"

namespace warpgauge {

struct BenchOutput {
  DType dtype = DType::fp32;
  Tensor expected;  ///< Gives the shape. Without data, nothing is known of the values.
  std::optional<int> overwrites;
};

/// Its tensors are contiguous, in host or device memory. It has at most kMaxInputs inputs, and from
/// one to kMaxOutputs outputs.
struct Bench {
  std::string name;
  std::string impl;
  std::vector<Tensor> inputs;
  std::vector<BenchOutput> outputs;
  std::optional<int64_t> size_bytes;  ///< Read and written, if not those of the tensors.
  double flops = 0;
  std::string unit;  ///< If empty, the best that the card has for the type.
  Params params;     ///< For the row, beside the type and shape of the first tensor.
  Settings settings;
};

/// On the current GPU. It gives a run with the rows of the ceilings, which are measured once for
/// each GPU, and then the function's own.
ResultSet run_bench(const Bench& bench,
                    const std::function<std::unique_ptr<Implementation>()>& create);

}  // namespace warpgauge
