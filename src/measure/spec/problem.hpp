#pragma once

// What a benchmark asks for one case: its tensors, its cost and its reference.

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/dtype.hpp"
#include "core/shape.hpp"
#include "measure/spec/tensor.hpp"

namespace warpgauge {

/// How an input's values are drawn.
struct Fill {
  enum class Kind : int32_t {
    normal,    ///< Close to normal, within 3.5 `scale` of `offset`.
    nonzero,   ///< The same about 0, then moved `offset` further from it.
    uniform,   ///< Whole numbers below `limit`, plus `offset`.
    distinct,  ///< Whole numbers below `limit`, with none repeated until all have been drawn.
  };

  Kind kind = Kind::normal;
  float scale = 1;
  float offset = 0;
  int64_t limit = 0;

  /// If set, the input is reduced in rows of this width, and also has a sparse pattern:
  /// `background` everywhere but at a row's ends and at tile edges, which hold exact values from 1
  /// to 2.
  int64_t reduced_width = 0;
  float background = 0;
  int64_t reduced_step = 1;  ///< From one element of such a row to the next in memory.
};

struct CheckIo;
struct InputGenerator;

/// One piece of fp64 code, compiled for both sides. See reference.cuh.
struct Reference {
  std::function<void(const CheckIo&, cudaStream_t)> on_device;
  std::function<void(const CheckIo&)> on_host;
};

/// A benchmark's own way to draw an input. See own_generator.cuh.
struct OwnGenerator {
  std::function<void(const InputGenerator&, const Tensor&, cudaStream_t)> on_device;
  std::function<void(const InputGenerator&, const Tensor&)> on_host;
  std::function<Reference(int64_t count)> unchanged;  ///< Expects output 0 to be as drawn.
};

enum class Pattern : int32_t { random, sparse };

/// What a kernel takes besides a contiguous tensor.
enum class Layout {
  contiguous,
  strided_rows,   ///< Any step between rows.
  strided_outer,  ///< Any step in the first dimension.
};

struct Input {
  std::string name;
  DType dtype;
  Shape shape;
  Fill fill;
  Layout layout = Layout::contiguous;
  /// All calls use one copy. It is for a table of which each call touches other rows.
  bool shared = false;
  /// In place of `fill`, for an input that no output overwrites.
  std::optional<OwnGenerator> generator;
};

/// How far an output may be from the reference. As it stands, it must be exact.
struct Accuracy {
  int roundings = 0;  ///< To the output's type, on the way to one element.
  int64_t terms = 0;  ///< In the longest sum behind one element.
  double loss = 0;    ///< The relative error that arithmetic narrower than fp32 adds.
  std::optional<double> sparse_loss;  ///< In its place for the sparse pattern, which has few terms.
  /// The further roundings of code that keeps each step in the output's type, as unfused PyTorch
  /// does. Our own kernels are allowed none of them.
  int unfused_roundings = 0;
};

struct Output {
  std::string name;
  DType dtype;
  Shape shape;
  Accuracy accuracy;
  std::optional<int> overwrites;  ///< The input that it is written in place of.
  Layout layout = Layout::contiguous;
};

/// Each byte that the result depends on, or that is written, counts once.
struct Cost {
  int64_t read_bytes = 0;
  int64_t written_bytes = 0;
  double flops = 0;
  std::string unit = "fp32";  ///< What does the arithmetic, as Peaks::gflops names it.
  bool is_integer = false;    ///< Its rate is then in GOP/s.
  int64_t tokens = 0;         ///< That a call decodes.
};

struct Problem {
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  Reference reference;
  Cost cost;
  /// It runs for a millisecond and hardly touches memory, so one call makes a sample.
  bool is_long_running = false;
  /// The time for one implementation's samples, unless the user sets it. Work that meets the power
  /// limit needs more than the usual, since the clock keeps moving.
  std::optional<double> budget_ms;
  /// In-place calls on one set before its inputs are drawn again, so that they cannot drift far.
  int64_t calls_before_refill = 64;
  /// False where the reference looks at large outputs. No room is then set aside for its results.
  bool can_keep_reference = true;
  std::vector<std::string> notes;  ///< For the row of every implementation.

  /// Sets the cost to that of reading every input and writing every output, and returns itself.
  Problem& streaming(double flops);

  [[nodiscard]] bool is_overwritten(int input) const;
  [[nodiscard]] bool works_in_place() const;
  [[nodiscard]] bool has_sparse_pattern() const;

  /// Of the tensors of one call.
  [[nodiscard]] int64_t footprint_bytes() const;

  /// Throws a usage error that names the first tensor whose type, shape or layout is not as
  /// declared.
  void validate(const Call& call) const;
};

/// Overflow-checked.
int64_t size_in_bytes(DType dtype, const Shape& shape);

/// How `tensor` differs from a declaration, or nothing.
std::optional<std::string> find_misfit(const Tensor& tensor, DType dtype, const Shape& shape,
                                       Layout layout);

}  // namespace warpgauge
