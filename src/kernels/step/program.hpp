#pragma once

// A step as a list of calls to other benchmarks' kernels. Its table counts them, and
// composed_kernel launches them, so the two cannot differ.

#include <cstdint>
#include <vector>

#include "kernels/step/step.hpp"

namespace warpgauge::step {

/// Where a tensor of a call starts. Its type and shape are those that the part's case declares.
struct Place {
  enum class Space { input, output, workspace };

  Space space = Space::workspace;
  int index = 0;  ///< Of the step's input or output.
  int64_t offset_bytes = 0;
  int64_t outer_stride = 0;  ///< In elements, where the first dimension is not dense.
};

struct Launch {
  size_t part;
  /// Both are empty for a GGUF matrix and its experts' activation, which are only counted.
  std::vector<Place> inputs;
  std::vector<Place> outputs;
};

/// Indices that the workspace must hold before the first launch: first, first + step, and so on.
struct Ramp {
  int64_t offset_bytes = 0;
  DType dtype = DType::int32;
  int64_t count = 0;
  int64_t first = 0;
  int64_t step = 0;
};

struct Program {
  std::vector<Part> parts;
  std::vector<Launch> launches;
  std::vector<Ramp> ramps;      ///< At most two.
  int64_t workspace_bytes = 0;  ///< Without the kernels' own.
};

/// Of gemm/moe, for any weights but GGUF.
DType experts_dtype(Weights weights);

/// Throws an unsupported error that names a layer which has no kernel.
void require_kernels(const Step& step);

/// It needs no GPU, and throws likewise.
Program program_of(const Step& step);

/// Gives `call`, which has the part's shapes, its addresses within a call of the step.
void place_tensors(const Launch& launch, const Call& of_step, Call& call);

}  // namespace warpgauge::step
