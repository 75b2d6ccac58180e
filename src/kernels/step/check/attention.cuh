#pragma once

// The reference's rotation, and its attention over the implementation's own caches.

#include "kernels/step/check/noise.cuh"
#include "kernels/step/check/sample.cuh"
#include "kernels/step/step.hpp"

namespace warpgauge::step::noise {

/// One layer's attention for a sample of rows.
struct Heads {
  Sample sample;
  int64_t tokens;  ///< New ones, in each sequence.
  int64_t length;
  int64_t capacity;
  int64_t first_sequence;  ///< Of the layer, among those of the caches.
  int64_t heads;
  int64_t kv_heads;
  int64_t head_dim;
  int64_t span;   ///< The most keys that a query sees.
  Noisy* qkv;     ///< [rows, heads + 2 kv_heads, head_dim].
  Noisy* scores;  ///< [rows, heads, span].

  /// What a query sees.
  struct Keys {
    int64_t first;  ///< The element of a cache where the oldest starts.
    int64_t count;
  };

  [[nodiscard]] WG_HOST_DEVICE int64_t position_of(int64_t row) const {
    return length - tokens + row % tokens;
  }

  [[nodiscard]] WG_HOST_DEVICE Noisy* head(int64_t n, int64_t which) const {
    return qkv + (n * (heads + 2 * kv_heads) + which) * head_dim;
  }

  /// Queries count through the heads of each row.
  [[nodiscard]] WG_HOST_DEVICE Keys keys_of(const Io& io, int64_t query) const {
    const int64_t row = sample.row(io, query / heads);
    const int64_t end = position_of(row) + 1;
    const int64_t count = end < span ? end : span;
    const int64_t token = (first_sequence + row / tokens) * capacity + end - count;
    return {(token * kv_heads + query % heads / (heads / kv_heads)) * head_dim, count};
  }

  [[nodiscard]] WG_HOST_DEVICE double cached(const Io& io, int output, const Keys& keys,
                                             int64_t key, int64_t i) const {
    return io.out(output, keys.first + key * kv_heads * head_dim + i);
  }
};

/// A pair of a head of q or k.
struct Rotate : Heads {
  int input;
  int64_t first_angle;  ///< Of the layer's table.

  WG_HOST_DEVICE void operator()(const Io& io, int64_t pair) const {
    const int64_t half = head_dim / 2;
    const int64_t n = pair / half / (heads + kv_heads);
    const int64_t angle = first_angle + position_of(sample.row(io, n)) * head_dim + pair % half;
    const double cosine = io.in(input, angle);
    const double sine = io.in(input, angle + half);
    Noisy* low = head(n, pair / half % (heads + kv_heads)) + pair % half;
    const auto turned = [](Noisy a, Noisy b) {
      return rounded({a.value + b.value, a.variance + b.variance});
    };
    const Noisy first = turned(times(low[0], cosine), times(low[half], -sine));
    low[half] = turned(times(low[half], cosine), times(low[0], sine));
    low[0] = first;
  }
};

struct Score : Heads {
  double scale;
  double softcap;

  WG_HOST_DEVICE void operator()(const Io& io, int64_t i) const {
    const int64_t query = i / span;
    const int64_t key = i % span;
    const Keys keys = keys_of(io, query);
    if (key >= keys.count) return;
    const Noisy* q = head(query / heads, query % heads);
    Noisy sum{};
    for (int64_t c = 0; c < head_dim; ++c) {
      Noisy term = times(q[c], scale * cached(io, kKeyCache, keys, key, c));
      // A kernel may use its new key as it was before the cache rounded it.
      if (key + 1 == keys.count) term = rounded(term);
      sum = {sum.value + term.value, sum.variance + term.variance};
    }
    scores[i] = softcap > 0 ? capped(sum, softcap) : sum;
  }
};

/// Turns each logit into its weight, and leaves it the logit's variance.
struct Softmax : Heads {
  WG_HOST_DEVICE void operator()(const Io& io, const Team& team, int64_t query) const {
    const int64_t count = keys_of(io, query).count;
    Noisy* own = scores + query * span;
    double largest = -HUGE_VAL;
    for (int64_t i = team.first(); i < count; i += team.step())
      largest = fmax(largest, own[i].value);
    largest = team.max(largest);
    double total = 0;
    for (int64_t i = team.first(); i < count; i += team.step())
      total += exp(own[i].value - largest);
    total = team.sum(total);
    for (int64_t i = team.first(); i < count; i += team.step())
      own[i].value = exp(own[i].value - largest) / total;
  }
};

/// An element of the output. An error in a logit moves it towards that key's value, or away.
struct MixValues : Heads {
  Noisy* to;

  WG_HOST_DEVICE void operator()(const Io& io, const Team& team, int64_t element) const {
    // A weight's rounding moves a whole head, but by at most 2.4 standard deviations.
    constexpr double kOfWeights = 4;
    const Keys keys = keys_of(io, element / head_dim);
    const Noisy* weights = scores + element / head_dim * span;
    const int64_t column = element % head_dim;
    double sum = 0;
    for (int64_t key = team.first(); key < keys.count; key += team.step())
      sum += weights[key].value * cached(io, kValueCache, keys, key, column);
    sum = team.sum(sum);
    double variance = 0;
    for (int64_t key = team.first(); key < keys.count; key += team.step()) {
      const double value = cached(io, kValueCache, keys, key, column);
      variance +=
          square(weights[key].value) *
          (kShared * weights[key].variance * square(value - sum) + kOfWeights * rounding_of(value));
    }
    variance = team.sum(variance);
    if (team.leads()) to[element] = rounded({sum, variance});
  }
};

}  // namespace warpgauge::step::noise
