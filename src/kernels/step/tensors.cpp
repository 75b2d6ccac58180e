#include "kernels/step/tensors.hpp"

#include <algorithm>
#include <array>

#include "core/numbers.hpp"
#include "kernels/gemm/layers.hpp"
#include "models/matrices.hpp"

namespace warpgauge::step {
namespace {

int64_t rows_of(const Step& step, Matrix matrix) {
  switch (matrix) {
    case Matrix::q: return step.heads * step.head_dim;
    case Matrix::k:
    case Matrix::v: return step.kv_heads * step.head_dim;
    case Matrix::gate:
    case Matrix::up: return step.ffn;
    case Matrix::head: return step.vocab;
    default: return step.hidden;
  }
}

int64_t width_of(const Step& step, Matrix matrix) {
  if (matrix == Matrix::o) return step.heads * step.head_dim;
  return matrix == Matrix::down ? step.ffn : step.hidden;
}

/// How many of this matrix a layer has.
int64_t count_of(const Step& step, Matrix matrix) {
  const bool is_of_network =
      matrix == Matrix::gate || matrix == Matrix::up || matrix == Matrix::down;
  return is_of_network ? std::max<int64_t>(step.experts, 1) : 1;
}

/// Lays out GGUF weights, and calls `visit(layer, matrix, stored)` for each matrix, or for that of
/// the first expert.
template <class Visit>
std::vector<quant::WeightTensor> lay_out_blocks(const Step& step, const Visit& visit) {
  const int first_input = inputs_of(step).first_matrix;
  std::vector<quant::WeightTensor> tensors;
  const auto add = [&](int64_t layer, Matrix matrix) {
    const quant::Format format = step.types.at(static_cast<size_t>(matrix)).at(layer);
    auto tensor = std::ranges::find(tensors, format, &quant::WeightTensor::format);
    if (tensor == tensors.end()) tensor = tensors.insert(tensor, {format});
    const StoredMatrix stored{first_input + static_cast<int>(tensor - tensors.begin()),
                              tensor->size_bytes, rows_of(step, matrix), width_of(step, matrix),
                              format};
    tensor->size_bytes =
        checked_add(tensor->size_bytes, checked_mul(count_of(step, matrix), stored.size_bytes()));
    visit(layer, matrix, stored);
  };
  for (int64_t layer = 0; layer < step.layers; ++layer) {
    for (const Matrix matrix : kMatrices) {
      if (matrix != Matrix::head) add(layer, matrix);
    }
  }
  add(0, Matrix::head);
  return tensors;
}

}  // namespace

Inputs inputs_of(const Step& step) {
  int next = 0;
  const auto place = [&](bool exists = true) { return exists ? next++ : -1; };
  const bool has_cache = step.phase == Phase::decode;
  return {.tokens = place(),
          .embedding = place(),
          .norms = place(),
          .final_norm = place(),
          .head_norms = place(step.has_head_norms),
          .bias = place(step.has_bias),
          .rotary = place(),
          .k_cache = place(has_cache),
          .v_cache = place(has_cache),
          .router = place(step.experts > 0),
          .first_matrix = place()};
}

std::vector<Stack> stacks_of(const Step& step) {
  std::vector<Stack> stacks;
  const auto add = [&](Linear linear, const char* name, Weights weights, const Shape& outer,
                       const std::vector<Matrix>& parts) {
    int64_t n = 0;
    for (const Matrix part : parts) n += rows_of(step, part);
    stacks.push_back({linear, name, weights, outer, n, width_of(step, parts.front()), parts});
  };
  const Shape layers{step.layers};
  const Shape networks = step.experts > 0 ? Shape{step.layers, step.experts} : layers;
  const bool is_gguf = step.weights == Weights::gguf;
  if (step.experts > 0)
    stacks.push_back({Linear::router, "router", Weights::bf16, layers, step.experts, step.hidden});
  add(Linear::qkv, "qkv", step.weights, layers, {Matrix::q, Matrix::k, Matrix::v});
  add(Linear::o, "o", step.weights, layers, {Matrix::o});
  add(Linear::gate_up, "gate_up", step.weights, networks, {Matrix::gate, Matrix::up});
  add(Linear::down, "down", step.weights, networks, {Matrix::down});
  add(Linear::head, "head", is_gguf ? Weights::gguf : Weights::bf16, {}, {Matrix::head});
  const Inputs inputs = inputs_of(step);
  int next = step.experts > 0 ? inputs.router : inputs.first_matrix;
  for (Stack& stack : stacks) {
    if (stack.weights == Weights::gguf) continue;
    stack.input = next;
    next += static_cast<int>(tensors_of(step, stack).size());
  }
  return stacks;
}

Stack stack_of(const Step& step, Linear linear) {
  const std::vector<Stack> stacks = stacks_of(step);
  return stacks.at(std::ranges::find(stacks, linear, &Stack::linear) - stacks.begin());
}

std::vector<Input> tensors_of(const Step& step, const Stack& stack) {
  const auto tensor = [&](const char* suffix, DType dtype, int64_t rows, int64_t width) {
    Input input{stack.name + suffix, dtype, stack.outer};
    input.shape.insert(input.shape.end(), {rows, width});
    return input;
  };
  const auto [n, k] = std::array{stack.n, stack.k};
  if (stack.weights == Weights::fp8) {
    return {tensor("", DType::fp8, n, k),
            tensor("_scale", DType::fp32, ceil_div(n, gemm::kScaleBlock),
                   ceil_div(k, gemm::kScaleBlock))};
  }
  if (stack.weights == Weights::w4a16) {
    return {tensor("", DType::int32, k, n / 8), tensor("_scale", DType::bf16, k / step.group, n),
            tensor("_zeros", DType::int32, k / step.group, n / 8)};
  }
  return {tensor("", DType::bf16, n, k)};
}

std::vector<quant::WeightTensor> format_tensors(const Step& step) {
  return lay_out_blocks(step, [](int64_t, Matrix, const StoredMatrix&) {});
}

StoredMatrix stored_matrix(const Step& step, int64_t layer, Matrix matrix, int64_t expert) {
  StoredMatrix found;
  if (step.weights == Weights::gguf) {
    lay_out_blocks(step, [&](int64_t of, Matrix which, const StoredMatrix& stored) {
      if (of == layer && which == matrix) found = stored;
    });
    found.offset_bytes += expert * found.size_bytes();
    return found;
  }
  if (step.weights != Weights::bf16)
    throw unsupported_error("only weights in bf16 or GGUF have each matrix in one piece");
  for (const Stack& stack : stacks_of(step)) {
    int64_t row = (layer * count_of(step, matrix) + expert) * stack.n;
    for (const Matrix part : stack.parts) {
      if (part == matrix)
        found = {stack.input, row * stack.k * size_of(DType::bf16), rows_of(step, part), stack.k};
      row += rows_of(step, part);
    }
  }
  return found;
}

Shape cache_shape(const Step& step) {
  return {step.layers, step.batch, step.capacity(), step.kv_heads, step.head_dim};
}

}  // namespace warpgauge::step
