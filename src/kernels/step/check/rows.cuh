#pragma once

// The reference's work on rows and on single elements.

#include "kernels/step/check/noise.cuh"
#include "kernels/step/check/sample.cuh"
#include "kernels/step/gelu.cuh"
#include "kernels/step/step.hpp"

namespace warpgauge::step::noise {

/// Where a sample's rows lie in an output.
struct OutputRows {
  Sample sample;
  int output;
  int64_t first;  ///< The element where row 0 starts.
  int64_t stride;
  int64_t width;

  [[nodiscard]] WG_HOST_DEVICE int64_t start(const Io& io, int64_t n) const {
    return first + sample.row(io, n) * stride;
  }
  [[nodiscard]] WG_HOST_DEVICE double at(const Io& io, int64_t i) const {
    return io.out(output, start(io, i / width) + i % width);
  }
};

/// A kernel may norm the state as it was before it was rounded.
struct LoadState {
  OutputRows state;
  Noisy* to;

  WG_HOST_DEVICE void operator()(const Io& io, int64_t i) const {
    to[i] = rounded({state.at(io, i), 0});
  }
};

struct AddState {
  OutputRows state;
  Noisy* update;

  WG_HOST_DEVICE void operator()(const Io& io, int64_t i) const {
    update[i].value += state.at(io, i);
  }
};

struct ExpectRows {
  OutputRows rows;
  const Noisy* expected;
  int64_t stride;
  double spread;

  WG_HOST_DEVICE void operator()(const Io& io, const Team& team, int64_t n) const {
    expect_row(io, team, rows.output, rows.start(io, n), expected + n * stride, rows.width, spread);
  }
};

/// In place, over each of the first `heads` stretches of `width` in a row.
struct Norm {
  Noisy* x;
  int64_t stride;
  int64_t heads;
  int64_t width;
  int input;
  int64_t first_weight;
  double eps;

  WG_HOST_DEVICE void operator()(const Io& io, const Team& team, int64_t slot) const {
    Noisy* own = x + slot / heads * stride + slot % heads * width;
    double squares = 0;
    for (int64_t i = team.first(); i < width; i += team.step()) squares += square(own[i].value);
    const double factor = 1 / sqrt(team.sum(squares) / static_cast<double>(width) + eps);
    for (int64_t i = team.first(); i < width; i += team.step())
      own[i] = rounded(times(own[i], factor * io.in(input, first_weight + i)));
  }
};

struct AddBias {
  Noisy* x;
  int64_t width;
  int input;
  int64_t first;

  WG_HOST_DEVICE void operator()(const Io& io, int64_t i) const {
    x[i] = rounded({x[i].value + io.in(input, first + i % width), x[i].variance});
  }
};

/// SiLU and GELU are both x sigmoid(z).
struct Activate {
  const Noisy* gate_up;
  Noisy* to;
  int64_t ffn;
  bool uses_gelu;

  [[nodiscard]] WG_HOST_DEVICE double activation(double x) const {
    return x / (1 + exp(-(uses_gelu ? 2 * gelu_argument(x) : x)));
  }

  WG_HOST_DEVICE void operator()(const Io& /*io*/, int64_t i) const {
    const Noisy gate = gate_up[i + i / ffn * ffn];
    const Noisy up = gate_up[i + i / ffn * ffn + ffn];
    const double deviation = sqrt(gate.variance);
    const double change =
        (activation(gate.value + deviation) - activation(gate.value - deviation)) / 2;
    const Noisy product = times(up, activation(gate.value));
    to[i] = rounded({product.value, product.variance + square(change * up.value)});
  }
};

struct Cap {
  Noisy* x;
  double cap;

  WG_HOST_DEVICE void operator()(const Io& /*io*/, int64_t i) const { x[i] = capped(x[i], cap); }
};

}  // namespace warpgauge::step::noise
