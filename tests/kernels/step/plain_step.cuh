#pragma once

// A step in plain floats on the host, which rounds where real code does, and may have a fault.

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <span>
#include <tuple>
#include <vector>

#include "core/numbers.hpp"
#include "kernels/quant/blocks.cuh"
#include "kernels/step/tensors.hpp"

namespace warpgauge::testing {

enum class Style {
  composed,  ///< Each kernel rounds its output, and a norm sees the sum before it is rounded.
  fused,     ///< Only what a product takes is rounded, before the norm's factor.
  eager,     ///< Every operator rounds.
};

/// Those of a layer strike only the last.
enum class Fault {
  none,
  wrong_position,
  wrong_table,
  window_too_long,
  window_too_short,
  stale_cache,
  unwritten_cache,
  wrong_kv_head,
  no_bias,
  no_head_norm,
  no_post_norm,
  no_softcap,
  no_logit_cap,
  no_residual,
  other_activation,
  larger_update,
  wrong_expert,
  unreported_expert,
  no_renormalizing,
  logits_of_first_token,
};

class PlainStep {
 public:
  PlainStep(const step::Step& step, const Call& call, Style style, Fault fault = Fault::none)
      : step_(step), inputs_(step::inputs_of(step)), call_(call), style_(style), fault_(fault) {}

  void run() {
    const int64_t tokens = step_.rows() / step_.batch;
    for (row_ = 0; row_ < step_.rows(); ++row_) {
      sequence_ = row_ / tokens;
      position_ = step_.length - tokens + row_ % tokens;
      const int64_t token = call_.inputs[inputs_.tokens].as<int64_t>()[row_];
      Vector x = read(call_.inputs[inputs_.embedding], token, step_.hidden);
      write(call_.outputs[step::kStates], row_, x);
      for (layer_ = 0; layer_ < step_.layers; ++layer_) {
        for (const int half : {0, 1}) add_half(x, half);
      }
      layer_ = step_.layers - 1;
      if (row_ % tokens == (has(Fault::logits_of_first_token) ? 0 : tokens - 1)) choose_token(x);
    }
  }

 private:
  using Vector = std::vector<float>;
  using Linear = step::Linear;

  /// Its values are yet to be multiplied by the factor.
  struct Scaled {
    Vector values;
    float factor = 1;
  };

  static Vector read(const Tensor& tensor, int64_t row, int64_t width) {
    Vector values(width);
    for (int64_t i = 0; i < width; ++i)
      values[i] = static_cast<float>(read_element(tensor.data, tensor.dtype, row * width + i));
    return values;
  }

  static void write(const Tensor& tensor, int64_t row, const Vector& values) {
    for (int64_t i = 0; i < std::ssize(values); ++i)
      write_element(tensor.data, tensor.dtype, row * std::ssize(values) + i, values[i]);
  }

  static float dot(std::span<const float> a, const float* b) {
    return std::transform_reduce(a.begin(), a.end(), b, 0.0F);
  }

  static float bf16(float x) { return round_to(DType::bf16, x); }
  [[nodiscard]] float by_kernel(float x) const { return style_ == Style::fused ? x : bf16(x); }
  [[nodiscard]] float by_operator(float x) const { return style_ == Style::eager ? bf16(x) : x; }

  [[nodiscard]] bool has(Fault fault) const {
    return fault_ == fault && layer_ == step_.layers - 1;
  }

  [[nodiscard]] float capped(float x, double limit) const {
    const auto cap = static_cast<float>(limit);
    return by_operator(by_operator(std::tanh(by_operator(x / cap))) * cap);
  }

  [[nodiscard]] float factor_of(std::span<const float> x) const {
    return 1 / std::sqrt(dot(x, x.data()) / static_cast<float>(x.size()) +
                         static_cast<float>(step_.eps));
  }

  void norm(std::span<float> x, int input, int64_t row) const {
    const Vector weights = read(call_.inputs[input], row, std::ssize(x));
    const float factor = factor_of(x);
    for (size_t i = 0; i < x.size(); ++i)
      x[i] = by_operator(by_operator(x[i] * factor) * weights[i]);
  }

  [[nodiscard]] Scaled normed_state(Vector x, int input, int64_t row) const {
    if (style_ != Style::fused) {
      norm(x, input, row);
      return {x};
    }
    Scaled normed{read(call_.inputs[input], row, step_.hidden), factor_of(x)};
    for (int64_t i = 0; i < step_.hidden; ++i) normed.values[i] *= x[i];
    return normed;
  }

  [[nodiscard]] float weight(const step::Stack& stack, int64_t matrix, int64_t j, int64_t l) const {
    const auto at = [&](int tensor, int64_t row, int64_t column) {
      const Tensor& from = call_.inputs[stack.input + tensor];
      const int64_t rows = from.extents.at(from.rank - 2);
      return read_element(from.data, from.dtype, (matrix * rows + row) * from.width() + column);
    };
    if (stack.weights == step::Weights::bf16) return static_cast<float>(at(0, j, l));
    if (stack.weights == step::Weights::fp8)
      return static_cast<float>(at(0, j, l) * at(1, j / 128, l / 128));
    const auto nibble = [&](int tensor, int64_t row) {
      constexpr std::array kPlaces{0, 4, 1, 5, 2, 6, 3, 7};
      return static_cast<int64_t>(at(tensor, row, j / 8)) >> 4 * kPlaces.at(j % 8) & 15;
    };
    const auto steps = static_cast<float>(nibble(0, l) - nibble(2, l / step_.group));
    return bf16(steps * static_cast<float>(at(1, l / step_.group, j)));
  }

  const Vector& dense(const step::Stack& stack, int64_t matrix) {
    Vector& values = matrices_[{stack.linear, matrix}];
    if (!values.empty()) return values;
    if (stack.weights != step::Weights::gguf) {
      for (int64_t i = 0; i < stack.n * stack.k; ++i)
        values.push_back(weight(stack, matrix, i / stack.k, i % stack.k));
      return values;
    }
    for (const Matrix part : stack.parts) {
      const int64_t in_layer = stack.outer.size() == 2 ? step_.experts : 1;
      const step::StoredMatrix stored =
          step::stored_matrix(step_, matrix / in_layer, part, matrix % in_layer);
      const uint8_t* blocks = call_.inputs[stored.input].as<uint8_t>() + stored.offset_bytes;
      quant::with_format(stored.format, [&](auto tag) {
        for (unsigned i = 0; i < stored.rows * stored.width; ++i) {
          const quant::Weight weight = quant::weight_at<decltype(tag)::value>(blocks, i);
          values.push_back(weight.step * static_cast<float>(weight.code) - weight.offset);
        }
      });
    }
    return values;
  }

  static void quantise(Vector& x, step::Weights weights) {
    if (weights == step::Weights::gguf) {
      for (size_t first = 0; first < x.size(); first += quant::kBlock) {
        const quant::ActivationBlock block = quant::quantise_block(&x[first]);
        for (int i = 0; i < quant::kBlock; ++i)
          x[first + i] = __half2float(block.d) * static_cast<float>(block.codes[i]);
      }
      return;
    }
    std::ranges::transform(x, x.begin(), bf16);
    for (size_t first = 0; first < x.size() && weights == step::Weights::fp8; first += 128) {
      const auto block = std::span(x).subspan(first, std::min<size_t>(128, x.size() - first));
      float scale = 0;
      for (const float value : block) scale = std::max(scale, std::abs(value) / 448);
      for (float& value : block) value = round_to(DType::fp8, value / scale) * scale;
    }
  }

  Vector multiply(Linear linear, int64_t matrix, Scaled x) {
    const step::Stack stack = step::stack_of(step_, linear);
    const Vector& weights = dense(stack, matrix);
    quantise(x.values, stack.weights);
    Vector y(stack.n);
    for (int64_t j = 0; j < stack.n; ++j)
      y[j] = by_kernel(dot(x.values, &weights[j * stack.k]) * x.factor);
    return y;
  }

  void rotate(std::span<float> head) const {
    const int64_t table = has(Fault::wrong_table) ? 0 : step_.table_of(layer_);
    const int64_t position = has(Fault::wrong_position) ? position_ / 2 : position_;
    const Vector angles =
        read(call_.inputs[inputs_.rotary], table * step_.length + position, step_.head_dim);
    for (size_t i = 0, half = head.size() / 2; i < half; ++i) {
      const auto times = [&](size_t element, size_t angle) {
        return by_operator(head[element] * by_operator(angles[angle]));
      };
      std::tie(head[i], head[i + half]) = std::pair{times(i, i) - times(i + half, i + half),
                                                    times(i + half, i) + times(i, i + half)};
    }
  }

  [[nodiscard]] int64_t in_cache(int64_t position) const {
    return (layer_ * step_.batch + sequence_) * step_.capacity() + position;
  }

  [[nodiscard]] Vector attend_with(std::span<const float> q, int64_t kv_head) const {
    const int64_t window = step_.window_of(layer_) + (has(Fault::window_too_long) ? 1 : 0) -
                           (has(Fault::window_too_short) ? 1 : 0);
    const int64_t first = window > 0 ? std::max<int64_t>(0, position_ + 1 - window) : 0;
    const auto cached = [&](int output, int64_t position) {
      return read(call_.outputs[output], in_cache(position) * step_.kv_heads + kv_head,
                  step_.head_dim);
    };
    Vector weights;
    for (int64_t position = first; position <= position_; ++position) {
      const float logit =
          by_operator(by_operator(dot(q, cached(step::kKeyCache, position).data())) *
                      static_cast<float>(step_.scale));
      const bool is_capped = step_.softcap > 0 && !has(Fault::no_softcap);
      weights.push_back(is_capped ? capped(logit, step_.softcap) : logit);
    }
    const float largest = std::ranges::max(weights);
    for (float& weight : weights) weight = std::exp(weight - largest);
    const float total = std::reduce(weights.begin(), weights.end());
    Vector mixed(step_.head_dim);
    for (int64_t position = first; position <= position_; ++position) {
      const float weight = weights[position - first];
      const float share = style_ == Style::eager ? bf16(weight / total) : bf16(weight) / total;
      const Vector value = cached(step::kValueCache, position);
      for (int64_t i = 0; i < step_.head_dim; ++i) mixed[i] += share * value[i];
    }
    return mixed;
  }

  Vector project(const Scaled& x) {
    Vector qkv = multiply(Linear::qkv, layer_, x);
    if (step_.has_bias && !has(Fault::no_bias)) {
      const Vector bias = read(call_.inputs[inputs_.bias], layer_, step_.qkv_width());
      for (size_t i = 0; i < qkv.size(); ++i) qkv[i] = by_operator(qkv[i] + bias[i]);
    }
    for (int64_t head = 0; head < step_.heads + step_.kv_heads; ++head) {
      const auto own = std::span(qkv).subspan(head * step_.head_dim, step_.head_dim);
      const bool is_query = head < step_.heads;
      if (step_.has_head_norms && !(is_query && has(Fault::no_head_norm)))
        norm(own, inputs_.head_norms, 2 * layer_ + (is_query ? 0 : 1));
      rotate(own);
    }
    std::ranges::transform(qkv, qkv.begin(), bf16);
    return qkv;
  }

  Vector attend(const Scaled& x) {
    const Vector qkv = project(x);
    const auto write_caches = [&] {
      const int64_t width = step_.kv_heads * step_.head_dim;
      write(call_.outputs[step::kKeyCache], in_cache(position_),
            {qkv.end() - 2 * width, qkv.end() - width});
      write(call_.outputs[step::kValueCache], in_cache(position_), {qkv.end() - width, qkv.end()});
    };
    if (!has(Fault::stale_cache) && !has(Fault::unwritten_cache)) write_caches();
    Vector mixed;
    for (int64_t head = 0; head < step_.heads; ++head) {
      const Vector own = attend_with(
          std::span(qkv).subspan(head * step_.head_dim, step_.head_dim),
          has(Fault::wrong_kv_head) ? head % step_.kv_heads : head * step_.kv_heads / step_.heads);
      mixed.insert(mixed.end(), own.begin(), own.end());
    }
    if (has(Fault::stale_cache)) write_caches();
    return multiply(Linear::o, layer_, {mixed});
  }

  /// The activation is multiplied by `share` before it is rounded.
  Vector run_network(const Scaled& x, int64_t matrix, float share = 1) {
    const Vector both = multiply(Linear::gate_up, matrix, x);
    Vector hidden(step_.ffn);
    for (int64_t i = 0; i < step_.ffn; ++i) {
      const float g = both[i];
      const float gelu = g / 2 * (1 + std::tanh(0.79788456F * (g + 0.044715F * g * g * g)));
      const bool uses_gelu = step_.uses_gelu != has(Fault::other_activation);
      hidden[i] =
          by_operator(uses_gelu ? gelu : g / (1 + std::exp(-g))) * both[step_.ffn + i] * share;
    }
    Vector y = multiply(Linear::down, matrix, {hidden});
    for (float& value : y) value *= has(Fault::larger_update) ? 1.03F : 1;
    return y;
  }

  Vector run_experts(const Scaled& x) {
    const Vector logits = multiply(Linear::router, layer_, x);
    std::vector<int32_t> order(step_.experts);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, std::greater(), [&](int32_t e) { return logits[e]; });
    if (has(Fault::wrong_expert)) std::swap(order[step_.top_k - 1], order[step_.top_k + 1]);
    std::copy_n(order.begin(), step_.top_k,
                call_.outputs[step::kExpertIds].as<int32_t>() +
                    (layer_ * step_.rows() + row_) * step_.top_k);
    const bool renormalizes = step_.renormalize && !has(Fault::no_renormalizing);
    float total = 0;
    for (int64_t j = 0; j < (renormalizes ? step_.top_k : step_.experts); ++j)
      total += std::exp(logits[order[j]]);
    Vector sum(step_.hidden);
    for (int64_t j = 0; j < step_.top_k; ++j) {
      const int64_t used = has(Fault::unreported_expert) && j + 1 == step_.top_k ? j + 1 : j;
      const float share = by_operator(std::exp(logits[order[j]]) / total);
      const auto [before, after] =
          style_ == Style::fused ? std::pair{share, 1.0F} : std::pair{1.0F, share};
      const Vector y = run_network(x, layer_ * step_.experts + order[used], before);
      for (int64_t i = 0; i < step_.hidden; ++i)
        sum[i] = by_operator(sum[i] + by_operator(after * y[i]));
    }
    return sum;
  }

  /// In the composed style, x is left unrounded for the next norm.
  void add_half(Vector& x, int half) {
    const int64_t own_norm = layer_ * step_.norms_in_layer() + half;
    const Scaled normed = normed_state(x, inputs_.norms, own_norm);
    Vector update = half == 0           ? attend(normed)
                    : step_.experts > 0 ? run_experts(normed)
                                        : run_network(normed, layer_);
    if (step_.has_post_norms && !has(Fault::no_post_norm))
      norm(update, inputs_.norms, own_norm + 2);
    for (int64_t i = 0; i < step_.hidden; ++i) {
      const float sum = (has(Fault::no_residual) ? 0 : bf16(x[i])) + by_kernel(update[i]);
      x[i] = style_ == Style::composed ? sum : bf16(sum);
    }
    write(call_.outputs[step::kStates], (2 * layer_ + half + 1) * step_.rows() + row_, x);
  }

  void choose_token(const Vector& x) {
    Vector logits = multiply(Linear::head, 0, normed_state(x, inputs_.final_norm, 0));
    if (step_.logit_cap > 0 && !has(Fault::no_logit_cap)) {
      for (float& logit : logits) logit = capped(logit, step_.logit_cap);
    }
    write(call_.outputs[step::kLogits], sequence_, logits);
    call_.outputs[step::kToken].as<int64_t>()[sequence_] =
        std::ranges::max_element(logits) - logits.begin();
  }

  step::Step step_;
  step::Inputs inputs_;
  const Call& call_;
  Style style_;
  Fault fault_;
  std::map<std::pair<Linear, int64_t>, Vector> matrices_;
  int64_t row_ = 0;
  int64_t sequence_ = 0;
  int64_t position_ = 0;
  int64_t layer_ = 0;
};

}  // namespace warpgauge::testing
