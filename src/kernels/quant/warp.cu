// ggml's layout as it is. A block of threads takes a row, neighbouring threads take neighbouring
// parts of its blocks, and dp4a multiplies four weights at a time.

#include "core/numbers.hpp"
#include "gpu/device/bits.cuh"
#include "kernels/quant/blocks.cuh"
#include "kernels/quant/tiers.hpp"

// Offsets within a tile or a row fit in 32 bits, and 64 would cost instructions.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace warpgauge::quant {
namespace {

constexpr int kWarps = 4;
constexpr int kThreads = kWarps * kWarpSize;
constexpr uint32_t kNibbles = 0x0f0f0f0f;

__global__ void warp_quantise(const float* x, ActivationBlock* blocks, int count) {
  wait_for_earlier_kernels();
  const int64_t i = thread_in_grid();
  if (i >= count) return;
  const Quantiser quantiser(max_of_lanes(fabsf(x[i]), kWarpSize));
  const int code = quantiser.code(x[i]);
  const int sum = sum_of_lanes(code, kWarpSize);
  ActivationBlock& block = blocks[i / kBlock];
  block.codes[i % kBlock] = static_cast<int8_t>(code);
  if (i % kBlock != 0) return;
  block.d = quantiser.d();
  block.s = quantiser.s(sum);
}

/// Most formats align their blocks to only two bytes.
__device__ uint32_t word_at(const uint8_t* bytes) {
  const auto* halves = reinterpret_cast<const uint16_t*>(bytes);
  return halves[0] | uint32_t{halves[1]} << 16U;
}

__device__ int dot4(uint32_t weights, const ActivationBlock& x, unsigned word, int sum = 0) {
  return __dp4a(static_cast<int>(weights), reinterpret_cast<const int*>(x.codes)[word], sum);
}

/// Its d and its s.
__device__ float2 factors_of(const ActivationBlock& x) {
  return __half22float2(*reinterpret_cast<const __half2*>(&x));
}

/// The threads that share a block of weights.
constexpr unsigned parts_of(Format format) {
  switch (format) {
    case Format::q4_0: return 2;
    case Format::tq2_0: return 8;
    case Format::q4_k:
    case Format::q6_k: return 16;
    default: return 4;
  }
}

// One part of a block times `x`, the activations beside the block. Parts that share a block of
// activations each take an equal share of the offset.

__device__ float dot(FormatTag<Format::q1_0>, const uint8_t* block, unsigned part,
                     const ActivationBlock* x) {
  const uint32_t bits = word_at(block + 2 + 4 * part);
  int sum = 0;
  unrolled<8>([&](int i) { sum = dot4(spread_nibble(bits >> 4 * i), x[part], i, sum); });
  const float2 f = factors_of(x[part]);
  return half_at(block) * (2 * f.x * sum - f.y);
}

__device__ float dot(FormatTag<Format::tq2_0>, const uint8_t* block, unsigned part,
                     const ActivationBlock* x) {
  const uint32_t words[] = {word_at(block + 8 * part), word_at(block + 8 * part + 4)};
  float total = 0;
  unrolled<4>([&](int j) {
    const ActivationBlock& own = x[part / 4 * 4 + j];
    int sum = 0;
    unrolled<2>(
        [&](int i) { sum = dot4(words[i] >> 2 * j & 0x03030303U, own, part % 4 * 2 + i, sum); });
    const float2 f = factors_of(own);
    total += f.x * sum - f.y / 4;
  });
  return half_at(block + 64) * total;
}

__device__ float dot(FormatTag<Format::q4_0>, const uint8_t* block, unsigned part,
                     const ActivationBlock* x) {
  int sum = 0;
  unrolled<2>([&](int i) {
    const uint32_t word = word_at(block + 2 + 8 * part + 4 * i);
    sum = dot4(word & kNibbles, *x, 2 * part + i, sum);
    sum = dot4(word >> 4U & kNibbles, *x, 2 * part + i + 4, sum);
  });
  const float2 f = factors_of(*x);
  return half_at(block) * (f.x * sum - 4 * f.y);
}

__device__ float dot(FormatTag<Format::q4_k>, const uint8_t* block, unsigned part,
                     const ActivationBlock* x) {
  const uint4 head = *reinterpret_cast<const uint4*>(block);
  const uint2 words = *reinterpret_cast<const uint2*>(block + 16 + 8 * part);
  const unsigned shift = part / 4 % 2 * 16;
  const uint32_t scales =
      (part < 8 ? head.y & 0x3f3f3f3fU : (head.w & kNibbles) | (head.y >> 2U & 0x30303030U)) >>
      shift;
  const uint32_t mins = (part < 8 ? head.z & 0x3f3f3f3fU
                                  : (head.w >> 4U & kNibbles) | (head.z >> 2U & 0x30303030U)) >>
                        shift;
  float total = 0;
  float offsets = 0;
  unrolled<2>([&](int j) {
    const ActivationBlock& own = x[part / 4 * 2 + j];
    const int sum = dot4(words.x >> 4 * j & kNibbles, own, part % 4 * 2,
                         dot4(words.y >> 4 * j & kNibbles, own, part % 4 * 2 + 1));
    const float2 f = factors_of(own);
    total += f.x * (sum * static_cast<int>(scales >> 8 * j & 0xffU));
    offsets += f.y * (mins >> 8 * j & 0xffU);
  });
  const float2 d = __half22float2(cuda::std::bit_cast<__half2_raw>(head.x));
  return d.x * total - d.y * offsets / 4;
}

__device__ float dot(FormatTag<Format::q6_k>, const uint8_t* block, unsigned part,
                     const ActivationBlock* x) {
  const unsigned half = part / 8;
  const unsigned word = part % 8;
  const uint32_t lows[] = {word_at(block + 64 * half + 4 * word),
                           word_at(block + 64 * half + 32 + 4 * word)};
  const uint32_t highs = word_at(block + 128 + 4 * part);
  float total = 0;
  unrolled<4>([&](int j) {
    // With the code at the top of its byte and that bit flipped, it is 4 (code - 32).
    const uint32_t codes =
        (lows[j % 2] >> j / 2 * 4 & kNibbles) << 2U | (highs >> 2 * j & 0x03030303U) << 6U;
    const ActivationBlock& own = x[4 * half + j];
    const auto scale = static_cast<int8_t>(block[192 + 8 * half + 2 * j + word / 4]);
    total += factors_of(own).x * (scale * dot4(codes ^ 0x80808080U, own, word));
  });
  return half_at(block + 208) * total / 4;
}

__device__ float dot(FormatTag<Format::q8_0>, const uint8_t* block, unsigned part,
                     const ActivationBlock* x) {
  const uint8_t* codes = block + 2 + 8 * part;
  return half_at(block) * factors_of(*x).x *
         dot4(word_at(codes), *x, 2 * part, dot4(word_at(codes + 4), *x, 2 * part + 1));
}

__device__ float dot(FormatTag<Format::f16>, const uint8_t* block, unsigned part,
                     const ActivationBlock* x) {
  const auto weights = load_pack<8>(reinterpret_cast<const __half*>(block) + 8 * part);
  const auto* words = reinterpret_cast<const int*>(x->codes) + 2 * part;
  float total = 0;
  unrolled<8>([&](int i) { total += weights[i] * static_cast<int8_t>(words[i / 4] >> i % 4 * 8); });
  return factors_of(*x).x * total;
}

template <Format kFormat, int kVectors>
__global__ void __launch_bounds__(kThreads)
    warp_product(const uint8_t* weights, const ActivationBlock* x, float* y, int width) {
  constexpr FormatInfo kInfo = info_of(kFormat);
  constexpr unsigned kParts = parts_of(kFormat);
  const unsigned blocks = width / kInfo.elements;
  const uint8_t* row = weights + int64_t{blockIdx.x} * blocks * kInfo.bytes;
  wait_for_earlier_kernels();
  float totals[kVectors] = {};
  for (unsigned block = threadIdx.x / kParts; block < blocks; block += kThreads / kParts) {
    unrolled<kVectors>([&](int v) {
      const unsigned beside = (v * blocks + block) * (kInfo.elements / kBlock);
      totals[v] +=
          dot(FormatTag<kFormat>{}, row + block * kInfo.bytes, threadIdx.x % kParts, x + beside);
    });
  }
  __shared__ float of_warp[kVectors][kWarps];
  unrolled<kVectors>(
      [&](int v) { of_warp[v][threadIdx.x / kWarpSize] = Sum{totals[v]}.across(kWarpSize).total; });
  __syncthreads();
  if (threadIdx.x >= kVectors) return;
  float total = 0;
  unrolled<kWarps>([&](int warp) { total += of_warp[threadIdx.x][warp]; });
  y[threadIdx.x * gridDim.x + blockIdx.x] = total;
}

template <Format kFormat, int kVectors = kMostBatch>
auto product_for(int batch) -> decltype(&warp_product<kFormat, 1>) {
  if constexpr (kVectors > 1) {
    if (batch < kVectors) return product_for<kFormat, kVectors - 1>(batch);
  }
  return warp_product<kFormat, kVectors>;
}

void launch_warp(const Chain& chain, const Call& call) {
  auto* blocks = static_cast<ActivationBlock*>(call.context.workspace);
  for (const Stage& stage : chain.stages) {
    const int count = chain.batch * stage.width();
    launch(warp_quantise, {ceil_div(count, kThreads), kThreads}, call.context, stage.x(call),
           blocks, count);
    for (const Product& product : stage.products) {
      with_format(product.format, [&](auto tag) {
        launch(product_for<decltype(tag)::value>(chain.batch), {product.rows, kThreads},
               call.context, product.weights(call), blocks, product.y(call), product.width);
      });
    }
  }
}

}  // namespace

Kernel warp_kernel(const Chain& chain) {
  return {[chain](const Call& call) { launch_warp(chain, call); },
          naive_kernel(chain).workspace_bytes};
}

}  // namespace warpgauge::quant
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
