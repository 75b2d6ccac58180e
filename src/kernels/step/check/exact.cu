#include "kernels/step/check/exact.hpp"

#include "kernels/step/tensors.hpp"
#include "measure/check/reference.cuh"
#include "measure/timing/in_turn.hpp"

namespace warpgauge::step {
namespace {

struct IsEmbedding {
  Inputs inputs;
  int64_t hidden;

  WG_HOST_DEVICE void operator()(const Io& io, int64_t i) const {
    const int64_t token = io.packed<int64_t>(inputs.tokens)[i / hidden];
    const double expected = io.in(inputs.embedding, token * hidden + i % hidden);
    if (io.out(kStates, i) != expected) io.reject(kStates, i, expected);
  }
};

struct IsFinite {
  int output;

  WG_HOST_DEVICE void operator()(const Io& io, int64_t i) const {
    if (!std::isfinite(io.out(output, i))) io.reject(output, i);
  }
};

/// One token of one sequence in one layer.
struct ChangesOnlyNewToken {
  int input;
  int output;
  int64_t capacity;
  int64_t position;
  int64_t width;

  WG_HOST_DEVICE void operator()(const Io& io, const Team& team, int64_t token) const {
    const bool is_new = token % capacity == position;
    double changes = 0;
    for (int64_t i = token * width + team.first(); i < (token + 1) * width; i += team.step()) {
      const double before = io.in(input, i);
      if (io.out(output, i) == before) continue;
      ++changes;
      if (!is_new) io.reject(output, i, before);
    }
    if (is_new && team.sum(changes) == 0 && team.leads()) io.reject(output, token * width);
  }
};

struct AreDistinctExperts {
  int64_t experts;
  int64_t top_k;

  WG_HOST_DEVICE void operator()(const Io& io, int64_t i) const {
    const double id = io.out(kExpertIds, i);
    bool is_valid = id >= 0 && id < static_cast<double>(experts);
    for (int64_t other = i - i % top_k; other < i; ++other)
      is_valid = is_valid && io.out(kExpertIds, other) != id;
    if (!is_valid) io.reject(kExpertIds, i);
  }
};

/// Code that chooses before it rounds the logits may take any of those that then tie.
struct HasLargestLogit {
  int64_t vocab;

  WG_HOST_DEVICE void operator()(const Io& io, const Team& team, int64_t sequence) const {
    double mine = -HUGE_VAL;
    double place = 0;
    for (int64_t i = team.first(); i < vocab; i += team.step()) {
      if (const double logit = io.out(kLogits, sequence * vocab + i); logit > mine) {
        mine = logit;
        place = static_cast<double>(i);
      }
    }
    const double largest = team.max(mine);
    place = team.min(mine == largest ? place : HUGE_VAL);
    const double token = io.out(kToken, sequence);
    const bool is_right =
        token >= 0 && token < static_cast<double>(vocab) &&
        !(io.out(kLogits, sequence * vocab + static_cast<int64_t>(token)) < largest);
    if (team.leads() && !is_right) io.reject(kToken, sequence, place);
  }
};

}  // namespace

Reference exact_reference(const Step& step) {
  const Inputs inputs = inputs_of(step);
  const int64_t state = element_count({step.rows(), step.hidden});
  const int64_t cache = element_count(cache_shape(step));
  const int64_t width = step.kv_heads * step.head_dim;
  std::vector parts{
      element_reference(state, IsEmbedding{inputs, step.hidden}),
      element_reference(element_count({2 * step.layers + 1, state}), IsFinite{kStates}),
      element_reference(step.batch * step.vocab, IsFinite{kLogits}),
      row_reference(step.batch, step.vocab, HasLargestLogit{step.vocab})};
  for (const auto& [input, output] :
       {std::pair<int, int>{inputs.k_cache, kKeyCache}, {inputs.v_cache, kValueCache}}) {
    parts.push_back(element_reference(cache, IsFinite{output}));
    if (step.phase == Phase::prefill) continue;
    parts.push_back(
        row_reference(cache / width, width,
                      ChangesOnlyNewToken{input, output, step.capacity(), step.length - 1, width}));
  }
  if (step.experts > 0) {
    parts.push_back(element_reference(element_count({step.layers, step.rows(), step.top_k}),
                                      AreDistinctExperts{step.experts, step.top_k}));
  }
  return in_turn(parts);
}

}  // namespace warpgauge::step
