#include "kernels/step/check/reference.hpp"

#include "core/numbers.hpp"
#include "gpu/host/handles.hpp"
#include "kernels/step/check/attention.cuh"
#include "kernels/step/check/exact.hpp"
#include "kernels/step/check/experts.cuh"
#include "kernels/step/check/products.hpp"
#include "kernels/step/check/rows.cuh"
#include "measure/timing/in_turn.hpp"

namespace warpgauge::step {
namespace {

using namespace noise;

/// The reference's memory for one sample of rows. With a null address, it only counts its size.
struct Scratch {
  int64_t size_bytes = 0;
  Noisy* state;   ///< Normed, and then the update.
  Noisy* wide;    ///< q, k and v; the router's logits; gate and up; the experts' outputs; logits.
  Noisy* narrow;  ///< Attention's output, or the activation.
  Noisy* scores;
  Noisy* shares;
  int32_t* ids;

  Scratch(const Step& step, std::byte* memory) {
    const int64_t rows = checked_rows(step);
    const auto take = [&](int64_t width) {
      const int64_t start = size_bytes;
      size_bytes = checked_add(start, element_count({rows, width, sizeof(Noisy)}));
      return reinterpret_cast<Noisy*>(memory == nullptr ? nullptr : memory + start);
    };
    const int64_t slots = std::max<int64_t>(step.top_k, 1);
    state = take(step.hidden);
    wide = take(std::max(
        {step.qkv_width(), step.experts, slots * 2 * step.ffn, slots * step.hidden, step.vocab}));
    narrow = take(std::max(step.heads * step.head_dim, slots * step.ffn));
    scores = take(step.heads * step.length);
    shares = take(slots);
    ids = reinterpret_cast<int32_t*>(take(slots));
  }
};

/// Lists the passes of the check, in order.
class Passes {
 public:
  Passes(const Step& step, std::byte* memory)
      : step_(step), inputs_(inputs_of(step)), scratch_(step, memory) {}

  Reference finish() {
    const int64_t count = checked_rows(step_);
    for (int64_t layer = 0; layer < step_.layers; ++layer) {
      sample_ = {.count = count,
                 .is_drawn = count < step_.rows(),
                 .batch = step_.batch,
                 .tokens = tokens(),
                 .layer = layer};
      check_half(layer, 0, &Passes::attend);
      check_half(layer, 1, step_.experts > 0 ? &Passes::run_experts : &Passes::run_network);
    }
    for (int64_t first = 0; first < step_.batch; first += count)
      check_logits(first, std::min(count, step_.batch - first));
    return in_turn(passes_);
  }

 private:
  [[nodiscard]] int64_t tokens() const { return step_.rows() / step_.batch; }

  /// For a row of this width. Most of a random Q4_K weight is the mean of its 32, so those count as
  /// one.
  [[nodiscard]] double spread(int64_t width) const {
    const bool has_means = std::ranges::any_of(step_.types, [](const auto& formats) {
      return std::ranges::count(formats, quant::Format::q4_k) > 0;
    });
    const int64_t terms = std::min({step_.hidden, step_.heads * step_.head_dim, step_.ffn});
    return spread_of(std::min(width, has_means ? terms / quant::kBlock : terms));
  }

  [[nodiscard]] OutputRows state(int64_t number) const {
    return {sample_, kStates, number * step_.rows() * step_.hidden, step_.hidden, step_.hidden};
  }

  /// `in_row` times for each row of the sample.
  template <class Body>
  void for_elements(int64_t in_row, const Body& body) {
    passes_.push_back(element_reference(sample_.count * in_row, body));
  }

  template <class Body>
  void for_teams(int64_t in_row, int64_t width, const Body& body) {
    passes_.push_back(row_reference(sample_.count * in_row, width, body));
  }

  void multiply(Linear linear, int64_t layer, const Multiplication& job) {
    passes_.push_back(multiplication(step_, linear, layer, job));
  }

  void expect(const OutputRows& rows, const Noisy* expected, int64_t stride) {
    for_teams(1, rows.width, ExpectRows{rows, expected, stride, spread(rows.width)});
  }

  /// By row `number` of an input of weights.
  void norm(int input, int64_t number) {
    const int64_t width = step_.hidden;
    for_teams(1, width, Norm{scratch_.state, width, 1, width, input, number * width, step_.eps});
  }

  void check_half(int64_t layer, int64_t half, void (Passes::*update)(int64_t)) {
    const int64_t number = 2 * layer + half;
    const int64_t own_norm = layer * step_.norms_in_layer() + half;
    for_elements(step_.hidden, LoadState{state(number), scratch_.state});
    norm(inputs_.norms, own_norm);
    (this->*update)(layer);
    if (step_.has_post_norms) norm(inputs_.norms, own_norm + 2);
    for_elements(step_.hidden, AddState{state(number), scratch_.state});
    expect(state(number + 1), scratch_.state, step_.hidden);
  }

  /// Leaves q, k and v as attention takes them.
  void project(int64_t layer, const Heads& heads) {
    const int64_t width = step_.qkv_width();
    const int64_t head_dim = step_.head_dim;
    multiply(Linear::qkv, layer, {scratch_.state, heads.qkv, sample_.count});
    if (step_.has_bias) for_elements(width, AddBias{heads.qkv, width, inputs_.bias, layer * width});
    for (int64_t of_keys = 0; of_keys < 2 && step_.has_head_norms; ++of_keys) {
      const int64_t count = of_keys == 1 ? step_.kv_heads : step_.heads;
      for_teams(count, head_dim,
                Norm{heads.head(0, of_keys * step_.heads), width, count, head_dim,
                     inputs_.head_norms, (2 * layer + of_keys) * head_dim, step_.eps});
    }
    for_elements((step_.heads + step_.kv_heads) * head_dim / 2,
                 Rotate{heads, inputs_.rotary, step_.table_of(layer) * step_.length * head_dim});
  }

  void attend(int64_t layer) {
    const int64_t window = step_.window_of(layer);
    const Heads heads{.sample = sample_,
                      .tokens = tokens(),
                      .length = step_.length,
                      .capacity = step_.capacity(),
                      .first_sequence = layer * step_.batch,
                      .heads = step_.heads,
                      .kv_heads = step_.kv_heads,
                      .head_dim = step_.head_dim,
                      .span = window > 0 ? std::min(window, step_.length) : step_.length,
                      .qkv = scratch_.wide,
                      .scores = scratch_.scores};
    project(layer, heads);
    const int64_t width = step_.kv_heads * step_.head_dim;
    const int64_t first = (heads.first_sequence * heads.capacity + heads.position_of(0)) * width;
    const int64_t stride = step_.phase == Phase::decode ? heads.capacity * width : width;
    const Noisy* keys = heads.head(0, step_.heads);
    expect({sample_, kKeyCache, first, stride, width}, keys, step_.qkv_width());
    expect({sample_, kValueCache, first, stride, width}, keys + width, step_.qkv_width());
    for_elements(step_.heads * heads.span, Score{heads, step_.scale, step_.softcap});
    for_teams(step_.heads, heads.span, Softmax{heads});
    for_teams(step_.heads * step_.head_dim, heads.span, MixValues{heads, scratch_.narrow});
    multiply(Linear::o, layer, {scratch_.narrow, scratch_.state, sample_.count});
  }

  /// Through `slots` networks for each row.
  void feed_forward(int64_t layer, int64_t slots, const int32_t* ids, Noisy* to) {
    const int64_t rows = sample_.count * slots;
    multiply(Linear::gate_up, layer, {scratch_.state, scratch_.wide, rows, slots, ids});
    for_elements(slots * step_.ffn,
                 Activate{scratch_.wide, scratch_.narrow, step_.ffn, step_.uses_gelu});
    multiply(Linear::down, layer, {scratch_.narrow, to, rows, 1, ids});
  }

  void run_network(int64_t layer) { feed_forward(layer, 1, nullptr, scratch_.state); }

  void run_experts(int64_t layer) {
    multiply(Linear::router, layer, {scratch_.state, scratch_.wide, sample_.count});
    for_elements(1,
                 Route{sample_, layer * step_.rows(), step_.experts, step_.top_k, step_.renormalize,
                       spread_of(step_.hidden), scratch_.wide, scratch_.ids, scratch_.shares});
    feed_forward(layer, step_.top_k, scratch_.ids, scratch_.wide);
    for_elements(step_.hidden, CombineExperts{step_.hidden, step_.top_k, scratch_.wide,
                                              scratch_.shares, scratch_.state});
  }

  void check_logits(int64_t first_sequence, int64_t count) {
    sample_ = {.count = count, .first = (first_sequence + 1) * tokens() - 1, .step = tokens()};
    for_elements(step_.hidden, LoadState{state(2 * step_.layers), scratch_.state});
    norm(inputs_.final_norm, 0);
    multiply(Linear::head, 0, {scratch_.state, scratch_.wide, count});
    if (step_.logit_cap > 0) for_elements(step_.vocab, Cap{scratch_.wide, step_.logit_cap});
    expect({{count, first_sequence}, kLogits, 0, step_.vocab, step_.vocab}, scratch_.wide,
           step_.vocab);
  }

  const Step& step_;
  Inputs inputs_;
  Scratch scratch_;
  Sample sample_{};
  std::vector<Reference> passes_;
};

}  // namespace

Accuracy accuracy_of(const Step& step, int output) {
  // Unfused code rounds each operator's result, attention's logits among them. Beside fp8 that does
  // not show.
  const bool is_fp8 = step.weights == Weights::fp8 && output != kLogits;
  return {.roundings = kRoundings, .unfused_roundings = is_fp8 ? 0 : 1};
}

int64_t checked_rows(const Step& step) {
  constexpr double kProducts = 0x1p37;  // About half a second on an H100.
  constexpr int64_t kScoreBytes = 512 * kMiB;
  const int64_t rows_of_layer = step.qkv_width() + step.heads * step.head_dim +
                                3 * step.ffn * std::max<int64_t>(step.top_k, 1);
  const double weights =
      static_cast<double>(rows_of_layer) * static_cast<double>(step.layers * step.hidden);
  const auto by_time = static_cast<int64_t>(std::clamp(kProducts / weights, 16.0, 64.0));
  const int64_t by_memory = kScoreBytes / (step.heads * step.length * int64_t{sizeof(Noisy)});
  return std::min({step.rows(), by_time, std::max<int64_t>(by_memory, 4)});
}

Reference step_reference(const Step& step) {
  const auto on_device = [step](const CheckIo& io, cudaStream_t stream) {
    const DeviceBuffer memory(Scratch(step, nullptr).size_bytes);
    Passes(step, memory.data()).finish().on_device(io, stream);
    check(cudaStreamSynchronize(stream), "waiting for the GPU");
  };
  const auto on_host = [step](const CheckIo& io) {
    std::vector<std::byte> memory(Scratch(step, nullptr).size_bytes);
    Passes(step, memory.data()).finish().on_host(io);
  };
  return in_turn({exact_reference(step), {on_device, on_host}});
}

}  // namespace warpgauge::step
