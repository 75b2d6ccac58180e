// The reference's products, from the weights as they lie in memory.

#include "kernels/step/check/products.hpp"

#include "core/numbers.hpp"
#include "kernels/gemm/layers.hpp"
#include "kernels/quant/blocks.cuh"
#include "kernels/step/check/noise.cuh"
#include "measure/timing/in_turn.hpp"

namespace warpgauge::step::noise {
namespace {

/// Matrices of n x k, one after another.
struct Stacked {
  int input;
  int64_t n;
  int64_t k;
  int64_t offset_bytes;  ///< Of GGUF weights.
  uint32_t group;
};

// Each of these is row j of one matrix.

struct Bf16Row {
  const __nv_bfloat16* values;

  WG_HOST_DEVICE Bf16Row(const Io& io, const Stacked& in, int64_t matrix, int64_t j)
      : values(io.packed<__nv_bfloat16>(in.input) + (matrix * in.n + j) * in.k) {}

  WG_HOST_DEVICE double operator[](uint32_t l) const { return __bfloat162float(values[l]); }
};

struct Fp8Row {
  static constexpr int64_t kBlock = gemm::kScaleBlock;

  const __nv_fp8_e4m3* values;
  const float* scales;

  WG_HOST_DEVICE Fp8Row(const Io& io, const Stacked& in, int64_t matrix, int64_t j)
      : values(io.packed<__nv_fp8_e4m3>(in.input) + (matrix * in.n + j) * in.k),
        scales(io.packed<float>(in.input + 1) +
               (matrix * ceil_div(in.n, kBlock) + j / kBlock) * ceil_div(in.k, kBlock)) {}

  WG_HOST_DEVICE double operator[](uint32_t l) const {
    return double{static_cast<float>(values[l])} * scales[l / kBlock];
  }
};

struct AwqRow {
  int64_t n;
  uint32_t group;
  uint32_t shift;
  const uint32_t* words;
  const __nv_bfloat16* scales;
  const uint32_t* zeros;

  WG_HOST_DEVICE AwqRow(const Io& io, const Stacked& in, int64_t matrix, int64_t j)
      : n(in.n),
        group(in.group),
        shift(static_cast<uint32_t>(4 * (j % 8 / 2 + j % 2 * 4))),
        words(io.packed<uint32_t>(in.input) + (matrix * in.k * n + j) / 8),
        scales(io.packed<__nv_bfloat16>(in.input + 1) + matrix * (in.k / group) * n + j),
        zeros(io.packed<uint32_t>(in.input + 2) + (matrix * (in.k / group) * n + j) / 8) {}

  WG_HOST_DEVICE double operator[](uint32_t l) const {
    const auto nibble = [&](uint32_t word) { return static_cast<int>(word >> shift & 15U); };
    const int steps = nibble(words[l * (n / 8)]) - nibble(zeros[l / group * (n / 8)]);
    return steps * double{__bfloat162float(scales[l / group * n])};
  }
};

template <quant::Format kFormat>
struct BlockRow {
  const uint8_t* blocks;

  WG_HOST_DEVICE BlockRow(const Io& io, const Stacked& in, int64_t matrix, int64_t j)
      : blocks(io.packed<uint8_t>(in.input) + in.offset_bytes +
               (matrix * in.n + j) * quant::bytes_of(kFormat, in.k)) {}

  WG_HOST_DEVICE double operator[](uint32_t l) const {
    const quant::Weight weight = quant::weight_at<kFormat>(blocks, l);
    return double{weight.step} * weight.code - weight.offset;
  }
};

template <class Row>
struct Multiply {
  Multiplication job;
  Stacked weights;
  int64_t first_matrix;
  int64_t to_width;

  WG_HOST_DEVICE void operator()(const Io& io, const Team& team, int64_t element) const {
    const int64_t row = element / weights.n;
    const int64_t j = element % weights.n;
    const Row own(io, weights, first_matrix + (job.experts != nullptr ? job.experts[row] : 0), j);
    const Noisy* x = job.from + row / job.repeats * weights.k;
    Noisy sum{};
    for (int64_t l = team.first(); l < weights.k; l += team.step()) {
      const Noisy term = times(x[l], own[static_cast<uint32_t>(l)]);
      sum.value += term.value;
      sum.variance += term.variance;
    }
    sum = {team.sum(sum.value), team.sum(sum.variance)};
    if (team.leads()) job.to[row * to_width + j] = rounded(sum);
  }
};

template <class Row>
Reference multiply(const Multiplication& job, const Stacked& weights, int64_t first_matrix,
                   int64_t to_width) {
  // A smaller team spends less of its time on adding up.
  return row_reference(job.rows * weights.n, weights.k / 4,
                       Multiply<Row>{job, weights, first_matrix, to_width});
}

/// Each term is rounded once more: its activation to fp8, or its 4-bit weight to bf16.
struct RoundTerms {
  Noisy* x;
  double roundoff;

  WG_HOST_DEVICE void operator()(const Io& /*io*/, int64_t i) const {
    x[i].variance += rounding_of(x[i].value, roundoff);
  }
};

struct RoundToQ8 {
  Noisy* x;

  WG_HOST_DEVICE void operator()(const Io& /*io*/, int64_t block) const {
    Noisy* own = x + block * quant::kBlock;
    double largest = 0;
    for (int i = 0; i < quant::kBlock; ++i) largest = fmax(largest, fabs(own[i].value));
    for (int i = 0; i < quant::kBlock; ++i) own[i].variance += square(largest / 127) / 12;
  }
};

Reference by_blocks(const Step& step, const Stack& stack, int64_t layer, Multiplication job) {
  std::vector parts{
      element_reference(job.rows / job.repeats * stack.k / quant::kBlock, RoundToQ8{job.from})};
  for (const Matrix part : stack.parts) {
    const StoredMatrix stored = stored_matrix(step, layer, part);
    quant::with_format(stored.format, [&](auto tag) {
      parts.push_back(multiply<BlockRow<decltype(tag)::value>>(
          job, {stored.input, stored.rows, stored.width, stored.offset_bytes}, 0, stack.n));
    });
    job.to += stored.rows;
  }
  return in_turn(parts);
}

}  // namespace

Reference multiplication(const Step& step, Linear linear, int64_t layer,
                         const Multiplication& job) {
  const Stack stack = stack_of(step, linear);
  if (stack.weights == Weights::gguf) return by_blocks(step, stack, layer, job);
  const Stacked weights{stack.input, stack.n, stack.k, 0, static_cast<uint32_t>(step.group)};
  const int64_t first = job.experts != nullptr ? layer * step.experts : layer;
  if (stack.weights == Weights::bf16) return multiply<Bf16Row>(job, weights, first, stack.n);
  const bool is_fp8 = stack.weights == Weights::fp8;
  return in_turn({element_reference(job.rows / job.repeats * stack.k,
                                    RoundTerms{job.from, is_fp8 ? kFp8Roundoff : kBf16Roundoff}),
                  (is_fp8 ? multiply<Fp8Row> : multiply<AwqRow>)(job, weights, first, stack.n)});
}

}  // namespace warpgauge::step::noise
