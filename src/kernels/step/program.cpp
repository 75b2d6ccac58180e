#include "kernels/step/program.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "core/format.hpp"
#include "core/numbers.hpp"
#include "kernels/gemm/layers.hpp"
#include "kernels/step/routing.hpp"
#include "kernels/step/tensors.hpp"
#include "models/matrices.hpp"

namespace warpgauge::step {
namespace {

constexpr int64_t kPageTokens = 64;
constexpr int64_t kAlignmentBytes = 1024;

Place input_at(int input, int64_t offset_bytes = 0) {
  return {Place::Space::input, input, offset_bytes};
}

Place output_at(int output, int64_t offset_bytes = 0) {
  return {Place::Space::output, output, offset_bytes};
}

int64_t bf16_bytes(const Shape& shape) { return size_in_bytes(DType::bf16, shape); }

Params bf16_case(const Shape& shape, Params others = {}) {
  others.update({{"dtype", to_string(DType::bf16)}, {"shape", shape}});
  return others;
}

class Writer {
 public:
  explicit Writer(const Step& step) : step_(step), inputs_(inputs_of(step)), rows_(step.rows()) {
    const int64_t widest = std::max({step.hidden, step.heads * step.head_dim, step.ffn});
    const int64_t quantised = step.weights == Weights::fp8 ? widest : 0;
    normed_ = reserve(DType::bf16, {rows_, step.hidden});
    update_ = reserve(DType::bf16, {rows_, step.hidden});
    wide_ = reserve(DType::bf16, {rows_, std::max(step.qkv_width(), 2 * step.ffn)});
    narrow_ = reserve(DType::bf16, {rows_, widest});
    codes_ = reserve(DType::fp8, {rows_, quantised});
    scales_ = reserve(DType::fp32, {rows_, ceil_div(quantised, gemm::kScaleBlock)});
    router_logits_ = reserve(DType::bf16, {rows_, step.experts});
    shares_ = reserve(DType::fp32, {rows_, step.top_k});
    if (step.phase == Phase::decode) {
      attention_indices_ = {ramp(DType::int32, step.batch * step.capacity() / kPageTokens, 0, 1),
                            ramp(DType::int32, step.batch, step.length, 0)};
    } else {
      attention_indices_.assign(2, ramp(DType::int32, step.batch + 1, 0, step.length));
    }
  }

  Program finish() {
    add("embedding", "op/embedding", bf16_case({rows_, step_.hidden}, {{"vocab", step_.vocab}}),
        {input_at(inputs_.tokens), input_at(inputs_.embedding)}, {state(0)});
    add("norm", "op/rms_norm", norm_case(), {state(0), norm_weights(0, 0)}, {normed_});
    for (int64_t layer = 0; layer < step_.layers; ++layer) {
      attend(layer);
      add_to_state(layer, 0, norm_weights(layer, 1));
      step_.experts > 0 ? run_experts(layer) : run_network(layer);
      add_to_state(
          layer, 1,
          layer + 1 < step_.layers ? norm_weights(layer + 1, 0) : input_at(inputs_.final_norm));
    }
    choose_token();
    return std::move(program_);
  }

 private:
  Place reserve(DType dtype, const Shape& shape) {
    const int64_t start = program_.workspace_bytes;
    program_.workspace_bytes =
        checked_add(start, round_up(size_in_bytes(dtype, shape), kAlignmentBytes));
    return {.offset_bytes = start};
  }

  Place ramp(DType dtype, int64_t count, int64_t first, int64_t step) {
    const Place place = reserve(dtype, {count});
    program_.ramps.push_back({place.offset_bytes, dtype, count, first, step});
    return place;
  }

  void add(const std::string& label, const std::string& benchmark, const Params& given,
           std::vector<Place> inputs = {}, std::vector<Place> outputs = {}) {
    const Params params =
        with_context(label, [&] { return find_benchmark(benchmark).complete(given); });
    std::vector<Part>& parts = program_.parts;
    auto part = std::ranges::find_if(
        parts, [&](const Part& other) { return other.label == label && other.params == params; });
    if (part == parts.end()) part = parts.insert(part, {label, benchmark, params});
    ++part->calls;
    program_.launches.push_back(
        {static_cast<size_t>(part - parts.begin()), std::move(inputs), std::move(outputs)});
  }

  [[nodiscard]] Place state(int64_t number) const {
    return output_at(kStates, bf16_bytes({number, rows_, step_.hidden}));
  }

  [[nodiscard]] Place norm_weights(int64_t layer, int64_t which) const {
    return input_at(inputs_.norms,
                    bf16_bytes({layer * step_.norms_in_layer() + which, step_.hidden}));
  }

  [[nodiscard]] Params norm_case() const {
    return bf16_case({rows_, step_.hidden}, {{"eps", step_.eps}});
  }

  /// One layer's share of each of the stack's tensors.
  [[nodiscard]] std::vector<Place> weights_of(const Stack& stack, int64_t layer) const {
    std::vector<Place> places;
    for (Input& tensor : tensors_of(step_, stack)) {
      tensor.shape.front() = layer;
      places.push_back(input_at(stack.input + static_cast<int>(places.size()),
                                size_in_bytes(tensor.dtype, tensor.shape)));
    }
    return places;
  }

  /// The average is no whole number, so each layer takes up what those before it rounded away.
  [[nodiscard]] int64_t active_experts_in(int64_t layer) const {
    const double each = active_experts(step_);
    return std::llround(each * static_cast<double>(layer + 1)) -
           std::llround(each * static_cast<double>(layer));
  }

  [[nodiscard]] int64_t tokens_of_an_expert() const {
    return std::llround(static_cast<double>(rows_ * step_.top_k) / active_experts(step_));
  }

  /// Matrices of one format that share an input are one product. An expert is read once, however
  /// many tokens choose it, or else the floors would add up to more than the step's.
  void count_blocks(const Stack& stack, int64_t layer) {
    const bool is_of_experts = stack.outer.size() == 2;
    const int64_t calls = is_of_experts ? active_experts_in(layer) : 1;
    const auto add_product = [&](const std::string& label, int64_t rows, quant::Format format) {
      for (int64_t call = 0; call < calls; ++call) {
        add(label, "quant/mmvq",
            {{"shape", Shape{rows, stack.k}},
             {"format", std::string(info_of(format).name)},
             {"batch", is_of_experts ? tokens_of_an_expert() : step_.batch}});
      }
    };
    const auto format_of_part = [&](Matrix part) {
      return step_.types.at(static_cast<size_t>(part)).at(layer);
    };
    const quant::Format first = format_of_part(stack.parts.front());
    if (std::ranges::count(stack.parts, first, format_of_part) == std::ssize(stack.parts))
      return add_product(stack.name, stack.n, first);
    for (const Matrix part : stack.parts) {
      const StoredMatrix stored = stored_matrix(step_, layer, part);
      add_product(std::string(matrix_name(part)), stored.rows, stored.format);
    }
  }

  void multiply(Linear linear, int64_t layer, const Place& from, const Place& to) {
    const Stack stack = stack_of(step_, linear);
    if (stack.weights == Weights::gguf) return count_blocks(stack, layer);
    const Shape shape{linear == Linear::head ? step_.batch : rows_, stack.n, stack.k};
    std::vector<Place> inputs = weights_of(stack, layer);
    if (stack.weights == Weights::fp8) {
      add("quantize", "op/quantize_fp8", bf16_case({rows_, stack.k}), {from}, {codes_, scales_});
      inputs.insert(inputs.begin(), {codes_, scales_});
      return add(stack.name, "gemm/fp8_block", {{"shape", shape}}, inputs, {to});
    }
    inputs.insert(inputs.begin(), from);
    if (stack.weights == Weights::bf16)
      return add(stack.name, "gemm/gemm", bf16_case(shape), inputs, {to});
    add(stack.name, "gemm/w4a16",
        bf16_case(shape, {{"group", step_.group}, {"packing", std::string("awq")}}), inputs, {to});
  }

  /// Leaves q in narrow_.
  void rotate(int64_t layer) {
    const int64_t tokens = rows_ / step_.batch;
    const int64_t first = step_.length - tokens;
    const int64_t table_row = step_.table_of(layer) * step_.length + first;
    std::vector inputs{
        wide_, input_at(inputs_.rotary, size_in_bytes(DType::fp32, {table_row, step_.head_dim}))};
    if (step_.has_head_norms)
      inputs.push_back(input_at(inputs_.head_norms, bf16_bytes({layer, 2, step_.head_dim})));
    if (step_.has_bias)
      inputs.push_back(input_at(inputs_.bias, bf16_bytes({layer, step_.qkv_width()})));
    add("rotary", "step/rotary",
        bf16_case({step_.batch, tokens, step_.heads, step_.head_dim},
                  {{"kv_heads", step_.kv_heads},
                   {"has_head_norms", step_.has_head_norms},
                   {"has_bias", step_.has_bias},
                   {"eps", step_.eps}}),
        inputs,
        {narrow_, by_sequence(cache(kKeyCache, layer, first)),
         by_sequence(cache(kValueCache, layer, first))});
  }

  [[nodiscard]] Place cache(int output, int64_t layer, int64_t token = 0) const {
    return output_at(output, bf16_bytes({layer * step_.batch * step_.capacity() + token,
                                         step_.kv_heads, step_.head_dim}));
  }

  [[nodiscard]] Place by_sequence(Place in_cache) const {
    in_cache.outer_stride = step_.capacity() * step_.kv_heads * step_.head_dim;
    return in_cache;
  }

  /// A decode takes each sequence's cache for pages in order.
  void attend(int64_t layer) {
    multiply(Linear::qkv, layer, normed_, wide_);
    rotate(layer);
    const int64_t window = step_.window_of(layer) < step_.length ? step_.window_of(layer) : 0;
    const bool is_decode = step_.phase == Phase::decode;
    Params params = bf16_case({step_.batch, step_.length, step_.heads, step_.head_dim},
                              {{"kv_heads", step_.kv_heads},
                               {"window", window},
                               {"softcap", step_.softcap},
                               {"scale", step_.scale}});
    if (is_decode) params.set("page", kPageTokens);
    add(window > 0 ? "local attention" : "attention",
        is_decode ? "attention/decode" : "attention/prefill", params,
        {narrow_, cache(kKeyCache, layer), cache(kValueCache, layer), attention_indices_[0],
         attention_indices_[1]},
        {wide_});
    multiply(Linear::o, layer, wide_, update_);
  }

  void run_network(int64_t layer) {
    multiply(Linear::gate_up, layer, normed_, wide_);
    add("activation", step_.uses_gelu ? "step/ge_glu" : "op/swi_glu",
        bf16_case({rows_, 2 * step_.ffn}), {wide_}, {narrow_});
    multiply(Linear::down, layer, narrow_, update_);
  }

  void run_experts(int64_t layer) {
    multiply(Linear::router, layer, normed_, router_logits_);
    const Place ids =
        output_at(kExpertIds, size_in_bytes(DType::int32, {layer, rows_, step_.top_k}));
    add("routing", "op/grouped_topk",
        bf16_case({rows_, step_.experts}, {{"k", step_.top_k},
                                           {"groups", int64_t{1}},
                                           {"keep", int64_t{1}},
                                           {"bias", false},
                                           {"scoring", std::string("softmax")},
                                           {"renormalize", step_.renormalize}}),
        {router_logits_}, {shares_, ids});
    step_.weights == Weights::gguf ? count_expert_blocks(layer) : multiply_experts(layer, ids);
  }

  /// The weighted sum has no kernel, since the activation takes in the routing weight.
  void count_expert_blocks(int64_t layer) {
    count_blocks(stack_of(step_, Linear::gate_up), layer);
    add("activation", "op/swi_glu", bf16_case({rows_ * step_.top_k, 2 * step_.ffn}));
    count_blocks(stack_of(step_, Linear::down), layer);
  }

  void multiply_experts(int64_t layer, const Place& ids) {
    const std::vector<Place> gate_up = weights_of(stack_of(step_, Linear::gate_up), layer);
    const std::vector<Place> down = weights_of(stack_of(step_, Linear::down), layer);
    std::vector inputs{normed_, ids, shares_};
    for (size_t i = 0; i < down.size(); ++i) inputs.insert(inputs.end(), {gate_up[i], down[i]});
    add("experts", "gemm/moe",
        {{"dtype", to_string(experts_dtype(step_.weights))},
         {"shape", Shape{rows_, step_.hidden, step_.ffn}},
         {"experts", step_.experts},
         {"k", step_.top_k},
         {"group", step_.group}},
        inputs, {update_});
  }

  /// Also norms the new state for what follows, in place of the update.
  void add_to_state(int64_t layer, int64_t half, const Place& next_weights) {
    if (step_.has_post_norms) {
      add("post-norm", "op/rms_norm", norm_case(), {update_, norm_weights(layer, 2 + half)},
          {normed_});
    } else {
      std::swap(update_, normed_);
    }
    const int64_t number = 2 * layer + half;
    add("add and norm", "op/fused_add_rms_norm", norm_case(),
        {normed_, state(number), next_weights}, {normed_, state(number + 1)});
  }

  void choose_token() {
    Place last = normed_;
    if (step_.batch == 1) {
      last.offset_bytes += bf16_bytes({rows_ - 1, step_.hidden});
    } else if (rows_ > step_.batch) {
      last = update_;
      add("last tokens", "op/embedding", bf16_case({step_.batch, step_.hidden}, {{"vocab", rows_}}),
          {ramp(DType::int64, step_.batch, step_.length - 1, step_.length), normed_}, {last});
    }
    const Place logits = output_at(kLogits);
    const Shape shape{step_.batch, step_.vocab};
    multiply(Linear::head, 0, last, logits);
    if (step_.logit_cap > 0) {
      add("logit cap", "step/soft_cap", bf16_case(shape, {{"cap", step_.logit_cap}}), {logits},
          {logits});
    }
    add("argmax", "op/argmax", bf16_case(shape), {logits}, {output_at(kToken)});
  }

  const Step& step_;
  Inputs inputs_;
  int64_t rows_;
  Program program_;
  Place normed_;
  Place update_;
  Place wide_;    ///< Holds q, k and v, attention's output, or gate and up.
  Place narrow_;  ///< Holds q, or the activation.
  Place codes_;
  Place scales_;
  Place router_logits_;
  Place shares_;
  std::vector<Place> attention_indices_;
};

void place_all(const std::vector<Place>& places, const Call& of_step, std::span<Tensor> tensors) {
  for (size_t i = 0; i < tensors.size(); ++i) {
    const Place& place = places.at(i);
    void* start = of_step.context.workspace;
    if (place.space == Place::Space::input) start = of_step.inputs.at(place.index).data;
    if (place.space == Place::Space::output) start = of_step.outputs.at(place.index).data;
    tensors[i].data = static_cast<std::byte*>(start) + place.offset_bytes;
    if (place.outer_stride != 0) tensors[i].strides[0] = place.outer_stride;
  }
}

}  // namespace

DType experts_dtype(Weights weights) {
  if (weights == Weights::w4a16) return DType::int4;
  return weights == Weights::fp8 ? DType::fp8 : DType::bf16;
}

void require_kernels(const Step& step) {
  const bool is_gguf = step.weights == Weights::gguf;
  if (step.experts > 0 && step.uses_gelu)
    throw unsupported_error("the experts have no kernel for GELU, only for SiLU");
  if (is_gguf && step.phase == Phase::prefill)
    throw unsupported_error("the linear layers have no kernel to prefill with GGUF weights");
  if (is_gguf && step.batch > quant::kMostBatch) {
    throw unsupported_error(
        fmt::format("the linear layers have a kernel for GGUF weights up to batch {}, not {}",
                    quant::kMostBatch, step.batch));
  }
}

Program program_of(const Step& step) {
  require_kernels(step);
  return Writer(step).finish();
}

std::vector<Part> parts_of(const Step& step) { return program_of(step).parts; }

void place_tensors(const Launch& launch, const Call& of_step, Call& call) {
  place_all(launch.inputs, of_step, call.inputs);
  place_all(launch.outputs, of_step, call.outputs);
}

}  // namespace warpgauge::step
