#pragma once

// One case of C = alpha A B + beta C, as every back end sees it.

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "measure/spec/benchmark.hpp"

namespace warpgauge::gemm {

/// How the products are added up. The last two are for fp8, whose tensor cores keep about 14 bits
/// of a sum on Hopper: `fast` leaves it at that, and `promoted` moves partial sums into fp32.
enum class AccumulatorType { fp16, fp32, fp64, int32, promoted, fast };

/// A call's inputs are A and B, then C if beta is not 0. Its output is C. All are row-major and
/// dense, and so is a batch of them.
struct Product {
  DType dtype = DType::fp16;
  AccumulatorType accumulator = AccumulatorType::fp32;
  bool on_cuda_cores = false;
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  int64_t batch = 1;
  bool a_is_transposed = false;  ///< Stored as K x M.
  bool b_is_transposed = true;   ///< Stored as N x K.
  double alpha = 1;
  double beta = 0;

  /// The elements in a stored row.
  [[nodiscard]] int64_t a_width() const { return a_is_transposed ? m : k; }
  [[nodiscard]] int64_t b_width() const { return b_is_transposed ? k : n; }

  /// Of A's and B's elements.
  [[nodiscard]] int bits() const {
    return dtype == DType::int4 ? 4 : 8 * static_cast<int>(size_of(dtype));
  }

  /// bf16 for fp8, int32 for integers, and otherwise the type that A is stored in.
  [[nodiscard]] DType c_dtype() const;

  /// "nt": a letter each for A and B, which is t if it is transposed.
  [[nodiscard]] std::string layout() const;

  /// What does the arithmetic, as Peaks::gflops names it.
  [[nodiscard]] std::string unit() const;

  /// Throws an unsupported error, which says that `who` needs it, unless the stored rows of A and B
  /// are multiples of `input_bytes` and those of C of `output_bytes`.
  void require_alignment(const std::string& who, int input_bytes, int output_bytes) const;
};

std::string to_string(AccumulatorType accumulator);

/// The case's shape. Throws a usage error that gives `form` unless it is three positive extents.
std::array<int64_t, 3> three_extents(const Params& params, const std::string& form = "MxNxK");

std::vector<Parameter> product_parameters();

/// Replaces each "auto" with what is usual for the type.
void resolve_product(Params& params);

/// From resolved parameters. Throws a usage error if they do not go together.
Product product_of(const Params& params);

}  // namespace warpgauge::gemm
