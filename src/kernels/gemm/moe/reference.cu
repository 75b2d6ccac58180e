// The layer in fp64: the slots (a token and one of its experts) are listed by expert, and two
// batches of GEMMs follow. Beside each sum goes the variance that roundings on the way give it.

#include "kernels/gemm/moe/reference.hpp"

#include "gpu/host/handles.hpp"
#include "kernels/gemm/packed_weights.cuh"
#include "kernels/gemm/product_reference.cuh"

namespace warpgauge::gemm::moe {
namespace {

/// The relative error of one rounding, as a root mean square in units of the roundoff.
constexpr double kRmsRounding = 0.425;
constexpr double kBf16Roundoff = format_of(DType::bf16).roundoff();
constexpr double kFp8Roundoff = format_of(DType::fp8).roundoff();
/// A normal error passes this many standard deviations once in 4 x 10^11.
constexpr double kDeviations = 7;
constexpr int kRoundings = 2;
constexpr int64_t kScratchBytes = 512 * kMiB;

struct Total {
  double sum;
  double variance;
};

WG_HOST_DEVICE void add_to(double& total, double value) {
#ifdef __CUDA_ARCH__
  atomicAdd(&total, value);
#else
  total += value;
#endif
}

/// The tokens that are worked on together, and their scratch memory. Slots count from the first.
struct Chunk {
  Experts layer;
  int64_t first;
  int64_t tokens;
  Total* totals;    ///< [tokens, hidden].
  double* gate_up;  ///< [slots, 2 ffn].
  int64_t* slots;   ///< [experts, tokens].
  int64_t* counts;  ///< [experts].

  static int64_t bytes_per_token(const Experts& layer) {
    return 8 * (2 * layer.hidden + 2 * layer.top_k * layer.ffn + layer.experts);
  }

  Chunk(const Experts& whole, int64_t start, int64_t count, void* scratch)
      : layer(whole),
        first(start),
        tokens(count),
        totals(static_cast<Total*>(scratch)),
        gate_up(reinterpret_cast<double*>(totals + count * whole.hidden)),
        slots(reinterpret_cast<int64_t*>(gate_up + count * whole.top_k * 2 * whole.ffn)),
        counts(slots + whole.experts * count) {}

  [[nodiscard]] WG_HOST_DEVICE int64_t rows(int64_t expert) const { return counts[expert]; }

  /// Element [j, l] of an expert's matrix of n x k.
  [[nodiscard]] WG_HOST_DEVICE double weight(const Io& io, int input, int64_t expert, int64_t n,
                                             int64_t k, int64_t j, int64_t l) const {
    const int scales = input == kW13 ? kW13Scale : kW2Scale;
    if (layer.dtype == DType::int4) {
      // The experts' matrices follow one another along K.
      return PackedWeights{{.n = n, .group = layer.group, .packing = Packing::awq},
                           io.packed<uint32_t>(input),
                           io.packed<void>(scales),
                           io.packed<uint32_t>(input == kW13 ? kW13Zeros : kW2Zeros)}
          .at(expert * k + l, j);
    }
    const double stored = io.in(input, (expert * n + j) * k + l);
    if (layer.dtype != DType::fp8) return stored;
    const int64_t block_row = expert * ceil_div(n, kScaleBlock) + j / kScaleBlock;
    return stored * io.in(scales, block_row * ceil_div(k, kScaleBlock) + l / kScaleBlock);
  }
};

struct ListSlots : Chunk {
  WG_HOST_DEVICE void operator()(const Io& io, int64_t expert) const {
    const int32_t* ids = io.packed<int32_t>(kIds) + first * layer.top_k;
    int64_t count = 0;
    for (int64_t slot = 0; slot < tokens * layer.top_k; ++slot) {
      if (ids[slot] == expert && count < tokens) slots[expert * tokens + count++] = slot;
    }
    counts[expert] = count;
  }
};

struct GateAndUp : Chunk {
  [[nodiscard]] WG_HOST_DEVICE double a(const Io& io, int64_t expert, int64_t i, int64_t l) const {
    return io.in(kX, (first + slots[expert * tokens + i] / layer.top_k) * layer.hidden + l);
  }

  [[nodiscard]] WG_HOST_DEVICE double b(const Io& io, int64_t expert, int64_t l, int64_t j) const {
    return weight(io, kW13, expert, 2 * layer.ffn, layer.hidden, j, l);
  }

  WG_HOST_DEVICE void judge(const Io& /*io*/, int64_t index, const Dot& dot) const {
    const int64_t width = 2 * layer.ffn;
    gate_up[slots[index / width] * width + index % width] = dot.sum;
  }
};

struct Down : Chunk {
  [[nodiscard]] WG_HOST_DEVICE double a(const Io&, int64_t expert, int64_t i, int64_t l) const {
    const double* gate = gate_up + slots[expert * tokens + i] * 2 * layer.ffn + l;
    return *gate / (1 + exp(-*gate)) * gate[layer.ffn];
  }

  [[nodiscard]] WG_HOST_DEVICE double b(const Io& io, int64_t expert, int64_t l, int64_t j) const {
    return weight(io, kW2, expert, layer.hidden, layer.ffn, j, l);
  }

  /// Each term is rounded to bf16 or fp8. Where gate or up cancels, the error of its own sum
  /// remains: a 64th of a term's usual size, 0.6, covers that.
  [[nodiscard]] WG_HOST_DEVICE double error_of_terms(double size) const {
    constexpr double kLeastSize = 0.01;
    // A 4-bit weight may be rounded as it is scaled. In w2 that is a second rounding of each term.
    // In w13 it adds twice the variance of one at the usual size, and it remains where gate or up
    // cancels.
    if (layer.dtype == DType::int4) return kBf16Roundoff * sqrt(3 * size * size + 0.6);
    return (layer.dtype == DType::fp8 ? kFp8Roundoff : kBf16Roundoff) * fmax(size, kLeastSize);
  }

  /// The expert's output is rounded to bf16.
  WG_HOST_DEVICE void judge(const Io& io, int64_t index, const Dot& dot) const {
    const int64_t slot = slots[index / layer.hidden];
    const double share = io.in(kWeights, first * layer.top_k + slot);
    const double of_terms = error_of_terms(dot.scale());
    const double of_output = kBf16Roundoff * dot.sum;
    Total& total = totals[slot / layer.top_k * layer.hidden + index % layer.hidden];
    add_to(total.sum, share * dot.sum);
    add_to(total.variance, share * share * (of_terms * of_terms + of_output * of_output));
  }
};

/// The noise does not grow with the value, so it goes into the scale and the relative tolerance
/// stays small. A result that is a few percent off throughout then shows, even in fp8.
struct Expect : Chunk {
  WG_HOST_DEVICE void operator()(const Io& io, int64_t i) const {
    const auto [sum, variance] = totals[i];
    const double allowed = kBf16Roundoff * fabs(sum) + kDeviations * kRmsRounding * sqrt(variance);
    io.expect(0, first * layer.hidden + i, sum, allowed / (kRoundings * kBf16Roundoff));
  }
};

struct Clear : Chunk {
  WG_HOST_DEVICE void operator()(const Io& /*io*/, int64_t i) const { totals[i] = {}; }
};

int64_t chunk_tokens(const Experts& layer) {
  return std::clamp<int64_t>(kScratchBytes / Chunk::bytes_per_token(layer), 1, layer.tokens);
}

int64_t scratch_bytes(const Experts& layer) {
  return chunk_tokens(layer) * Chunk::bytes_per_token(layer) + 8 * layer.experts;
}

std::vector<Reference> steps_of(const Experts& layer, void* scratch) {
  std::vector<Reference> steps;
  for (int64_t first = 0, most = chunk_tokens(layer); first < layer.tokens; first += most) {
    const int64_t tokens = std::min(most, layer.tokens - first);
    const Chunk chunk(layer, first, tokens, scratch);
    steps.insert(
        steps.end(),
        {element_reference(tokens * layer.hidden, Clear{chunk}),
         element_reference(layer.experts, ListSlots{chunk}),
         product_reference({layer.experts, tokens, 2 * layer.ffn, layer.hidden}, GateAndUp{chunk}),
         product_reference({layer.experts, tokens, layer.hidden, layer.ffn}, Down{chunk}),
         element_reference(tokens * layer.hidden, Expect{chunk})});
  }
  return steps;
}

}  // namespace

Accuracy accuracy_of(const Experts& layer) {
  // Unfused code also rounds gate, up, silu and the weighted sum. Beside fp8 that does not show.
  return {.roundings = kRoundings, .unfused_roundings = layer.dtype == DType::fp8 ? 0 : 3};
}

Reference layer_reference(const Experts& layer) {
  const auto on_device = [=](const CheckIo& io, cudaStream_t stream) {
    const DeviceBuffer scratch(scratch_bytes(layer));
    for (const Reference& step : steps_of(layer, scratch.data())) step.on_device(io, stream);
    check(cudaStreamSynchronize(stream), "waiting for the GPU");
  };
  const auto on_host = [=](const CheckIo& io) {
    std::vector<std::byte> scratch(scratch_bytes(layer));
    for (const Reference& step : steps_of(layer, scratch.data())) step.on_host(io);
  };
  return {on_device, on_host};
}

}  // namespace warpgauge::gemm::moe
