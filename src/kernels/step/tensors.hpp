#pragma once

// Where a step's matrices lie. They follow the inputs that step.hpp lists, in this order:
//
//   name      [n, k] of one matrix        stacked as
//   qkv       [qkv_width, hidden]         [layers, ...]; the rows of q, then of k, then of v
//   o         [hidden, heads head_dim]    [layers, ...]
//   gate_up   [2 ffn, hidden]             [layers, ...] or [layers, experts, ...]; gate comes first
//   down      [hidden, ffn]               the same
//   head      [vocab, hidden]             alone, and always bf16
//
//   bf16      NAME [..., n, k]
//   fp8       NAME, e4m3 [..., n, k]; NAME_scale, fp32 [..., n / 128, k / 128], rounded up
//   w4a16     NAME, int32 [..., k, n / 8]; NAME_scale, bf16 [..., k / group, n];
//             NAME_zeros, int32 [..., k / group, n / 8]
//
// GGUF weights are instead one vector for each format, in the order of first use: w_q4_0 and so on
// in int8, and w_f16 in fp16. It holds its matrices with no gaps, layer by layer in the order of
// Matrix, and the head last. A layer has the gates of all its experts, then their ups, and then
// their downs.

#include <cstdint>
#include <string>
#include <vector>

#include "kernels/quant/chain.hpp"
#include "kernels/step/step.hpp"

namespace warpgauge::step {

/// The matrices that share an input make one product.
enum class Linear { qkv, o, router, gate_up, down, head };

/// One Linear in all layers.
struct Stack {
  Linear linear;
  std::string name;
  Weights weights;
  Shape outer;  ///< The extents that count its matrices.
  int64_t n;
  int64_t k;
  std::vector<Matrix> parts;  ///< In the order of its rows. The router has none.
  int input = -1;             ///< Its scales and zero points follow. With GGUF, see stored_matrix.
};

/// In the order of the inputs. The router, which step.hpp lists, comes first.
std::vector<Stack> stacks_of(const Step& step);
Stack stack_of(const Step& step, Linear linear);

/// The tensors of a stack that is not in GGUF, with no fill.
std::vector<Input> tensors_of(const Step& step, const Stack& stack);

/// Of GGUF weights, in the order of the inputs.
std::vector<quant::WeightTensor> format_tensors(const Step& step);

/// Of k or of v.
Shape cache_shape(const Step& step);

}  // namespace warpgauge::step
