#pragma once

// The quantised and the grouped GEMMs of a model's layers, as the kernels see them. All tensors are
// row-major and dense.

#include <cstdint>

#include "measure/spec/benchmark.hpp"

namespace warpgauge::gemm {

/// The side of a block of fp8 values that share a scale.
constexpr int64_t kScaleBlock = 128;

/// C = A B^T, where each stored e4m3 value is multiplied by the scale of its block.
///
///   inputs   a [m, k]; a_scale, fp32 [m, k / 128]; b [n, k]; b_scale, fp32 [n / 128, k / 128],
///            with the quotients rounded up
///   output   c, bf16 [m, n]
struct BlockScaled {
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
};

/// How a checkpoint puts eight 4-bit values in an int32.
enum class Packing {
  gptq,  ///< qweight is [k / 8, n], in order. Zero points are in order too, and stored less 1.
  awq,   ///< qweight is [k, n / 8]. It and qzeros hold columns 0, 2, 4, 6, 1, 3, 5, 7.
};

/// C = A W, where W[l, j] = (q[l, j] - zero[l / group, j]) scales[l / group, j].
///
///   inputs   a [m, k]; qweight, int32; scales [k / group, n]; qzeros, int32 [k / group, n / 8]
///   output   c [m, n]
struct W4a16 {
  DType dtype = DType::bf16;  ///< Of a, scales and c.
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  int64_t group = 128;
  Packing packing = Packing::gptq;
};

/// y[t] = the sum over j of weights[t, j] w2[e] (silu(gate) up), where e = ids[t, j], and gate and
/// up are the halves of w13[e] x[t].
///
///   inputs   x, bf16 [tokens, hidden]; ids, int32, and weights, fp32 [tokens, top_k];
///            w13 [experts, 2 ffn, hidden]; w2 [experts, hidden, ffn];
///            for fp8 also w13_scale and w2_scale, fp32, with one for each block of 128 x 128
///   output   y, bf16 [tokens, hidden]
///
/// With fp8 weights, the input of each GEMM is quantised in blocks of 1 x 128.
///
/// With int4, each expert's two matrices are those of a W4a16 in AWQ's packing. w13 and w2 are
/// their qweight, and w13_scale, w2_scale, w13_zeros and w2_zeros follow.
struct Experts {
  DType dtype = DType::bf16;  ///< Of w13 and w2: bf16, fp8 or int4.
  int64_t tokens = 0;
  int64_t hidden = 0;
  int64_t ffn = 0;
  int64_t experts = 0;
  int64_t top_k = 0;
  int64_t group = 128;  ///< Of int4. It divides hidden and ffn.
};

/// These need no GPU, and throw an unsupported error with the rule that a case breaks.
Kernel block_scaled_kernel(const BlockScaled& product);

/// Its preparation repacks inputs 1 to 3, in a way that does not depend on m. Its launch reads only
/// a and what was prepared.
Kernel w4a16_kernel(const W4a16& product);

/// An id that is out of range is reported as LaunchContext::bad_index says. With int4, its
/// preparation repacks the inputs from w13 on, and its launch reads none of those.
Kernel experts_kernel(const Experts& layer);

}  // namespace warpgauge::gemm
