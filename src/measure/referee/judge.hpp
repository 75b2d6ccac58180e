#pragma once

// Judges a user's results by a tolerance that follows from the computation. The reference runs
// exactly, and then again with random errors as large as a right kernel's roundings. How far an
// element moves in those runs is its standard deviation. docs/checking.md has the rules.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "measure/check/flaw.hpp"
#include "measure/referee/comparison.hpp"
#include "measure/referee/values.hpp"

namespace warpgauge {

/// The noise of one operation in fp32 or fp64: its fast functions are good to a few steps.
constexpr double kStepsOfAnOperation = 8;

/// The relative error that any order of a sum of `terms` may leave, in steps of its accumulator.
/// Errors add up like a random walk, and tensor cores truncate, which adds a drift.
double steps_of_a_sum(double terms, bool on_tensor_cores);

/// What the tensor cores of a unit such as "tensor_tf32" round their operands to, or 0.
double roundoff_of_unit(const std::string& unit);

/// A user's reference, on the inputs of one call.
class Oracle {
 public:
  enum class Insight : int32_t {
    operations,  ///< Noise goes into each operation.
    inputs,      ///< It goes into the inputs only.
    none,        ///< There is one answer, and no more.
  };

  struct Traits {
    Insight insight = Insight::none;
    double roundoff = 0;  ///< Of the coarsest type that a kernel may work in.
    double terms = 1;     ///< A guess at the longest sum, without insight into the operations.
  };

  struct Noise {
    uint64_t seed = 0;
    double amplification = 1;     ///< A negative one gives the same errors with the other sign.
    double product_roundoff = 0;  ///< For the operands of matrix products and convolutions.
    double input_roundoff = 0;    ///< With insight into the inputs only.
  };

  Oracle() = default;
  Oracle(const Oracle&) = delete;
  Oracle& operator=(const Oracle&) = delete;
  virtual ~Oracle() = default;

  /// Each gives a contiguous tensor for each output, which lasts as long as the oracle. One of the
  /// two may give none.
  virtual std::vector<Tensor> as_written() = 0;
  virtual std::vector<Tensor> exact() = 0;

  /// Known once exact() has run.
  virtual Traits traits() = 0;

  /// These last until the next noisy run.
  virtual std::vector<Tensor> noisy(const Noise& noise) = 0;

  /// Zeros that last as long as the oracle.
  virtual double* allocate(int64_t count) = 0;
};

struct Answer {
  std::string name;
  Tensor values;                ///< Contiguous.
  NumberFormat format;          ///< Of the type that it was stored in, which DType may lack.
  bool is_side_effect = false;  ///< It must be right, but does not make up for unchecked results.
};

/// What the user allows beyond the types of the tensors.
struct Allowance {
  ToleranceOverride tolerance;
  double product_roundoff = 0;
};

struct Judgement {
  /// What is kept of one output.
  struct Record {
    Fingerprint right;
    Fingerprint found;
    double roundoff = 0;
  };

  std::optional<Flaw> flaw;
  std::string doubt;  ///< If a pass proves nothing, why.
  std::vector<Record> records;

  /// Whether the right answer moved since `earlier`, by more than the function's errors, so that
  /// the function must have followed it. A kept answer's error is all of the move.
  [[nodiscard]] bool has_followed(const Judgement& earlier) const;

  /// Whether the right answer moved at all, and the function's stayed as it was.
  [[nodiscard]] bool has_stood_still(const Judgement& earlier) const;
};

Judgement judge(const Place& place, const std::vector<Answer>& answers, Oracle& oracle,
                const Allowance& allowance);

}  // namespace warpgauge
