// ternary/hash: the digest of each vector's bytes. A digest is serial, so a thread takes a vector.

#include "core/numbers.hpp"
#include "gpu/device/bits.cuh"
#include "kernels/ternary/digests.cuh"
#include "kernels/ternary/suite.hpp"
#include "measure/check/reference.cuh"

// Offsets within a tile or a row fit in 32 bits, and 64 would cost instructions.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace warpgauge::ternary {
namespace {

enum class Algorithm { blake2b, fnv1a32, fnv1a64 };

const Parameter kAlgorithm = choice_of("algorithm", "the hash", {"blake2b", "fnv1a32", "fnv1a64"});
constexpr int kThreads = 128;
constexpr int kBlockVectors = kBlakeBlockBytes / kVectorBytes;

constexpr int words_of(Algorithm algorithm) {
  return algorithm == Algorithm::blake2b ? 16 : algorithm == Algorithm::fnv1a32 ? 1 : 2;
}

/// Calls `take(i, word)` for each 32 bits of the digest, from the lowest.
template <class Take>
WG_HOST_DEVICE __forceinline__ void plain_digest(Algorithm algorithm, const uint8_t* bytes,
                                                 int64_t length, Take take) {
  const auto take_both = [&](int i, uint64_t word) {
    take(2 * i, static_cast<uint32_t>(word));
    take(2 * i + 1, static_cast<uint32_t>(word >> 32U));
  };
  if (algorithm == Algorithm::fnv1a32)
    return take(0, fnv1a(kFnv32Start, kFnv32Prime, bytes, length));
  if (algorithm == Algorithm::fnv1a64)
    return take_both(0, fnv1a(kFnv64Start, kFnv64Prime, bytes, length));
  const Blake2b digest = blake2b(bytes, length);
  for (int i = 0; i < 8; ++i) take_both(i, digest.state[i]);
}

struct HashReference {
  Algorithm algorithm;
  int64_t length;

  WG_HOST_DEVICE void operator()(const Io& io, int64_t vector) const {
    plain_digest(algorithm, io.packed<uint8_t>(0) + vector * length, length,
                 [&](int i, uint32_t word) {
                   io.expect(0, vector * words_of(algorithm) + i, static_cast<int32_t>(word));
                 });
  }
};

Problem hash_problem(const Params& params) {
  const Shape& shape = params.shape();
  if (shape.size() != 2 || shape[0] < 1 || shape[1] > kGiB)
    throw usage_error("the shape is VECTORSxBYTES, with at least one vector, of at most 1 GiB");
  const auto algorithm = chosen_in<Algorithm>(params, kAlgorithm);
  return Problem{.inputs = {{"x",
                             DType::int8,
                             shape,
                             {.kind = Fill::Kind::uniform, .offset = -128, .limit = 256}}},
                 .outputs = {{"digest", DType::int32, {shape[0], words_of(algorithm)}}},
                 .reference = element_reference(shape[0], HashReference{algorithm, shape[1]})}
      .streaming(0);
}

template <Algorithm kWhich>
__global__ void naive_hash(const uint8_t* x, uint32_t* digests, int64_t count, int length) {
  wait_for_earlier_kernels();
  const int64_t vector = thread_in_grid();
  if (vector >= count) return;
  plain_digest(kWhich, x + vector * length, length,
               [&](int i, uint32_t word) { digests[vector * words_of(kWhich) + i] = word; });
}

/// The next 128 of the `left` bytes at any address, and zeros after them. It reads only the aligned
/// vectors that hold some of them.
__device__ __forceinline__ void load_block(uint32_t (&words)[32], const uint8_t* from, int left,
                                           bool is_aligned) {
  const int skew =
      is_aligned ? 0 : static_cast<int>(reinterpret_cast<uintptr_t>(from) % kVectorBytes);
  const auto* vectors = reinterpret_cast<const __half*>(from - skew);
  // splice() shifts by single bytes only for elements that are narrower than a word.
  Pack<__half, 8> packs[kBlockVectors + 1] = {};
  unrolled<kBlockVectors + 1>([&](int i) {
    if (left > 0 && i * kVectorBytes < min(left, kBlakeBlockBytes) + skew)
      packs[i] = load_pack<8>(vectors + 8 * i);
  });
  if (!is_aligned)
    unrolled<kBlockVectors>([&](int i) { packs[i] = splice(packs[i], packs[i + 1], skew); });
  unrolled<32>([&](int w) { words[w] = packs[w / 4].words[w % 4]; });
  if (is_aligned || left >= kBlakeBlockBytes) return;
  unrolled<32>([&](int w) { words[w] &= __funnelshift_lc(~0U, 0, 8 * max(left - 4 * w, 0)); });
}

/// A rotation by whole bytes is one prmt for each half, and any other is one funnel shift.
struct PtxRotation {
  __device__ uint64_t operator()(uint64_t x, unsigned bits) const {
    const auto half = [&](uint32_t low, uint32_t high) {
      if (bits == 32) return high;
      return bits == 63 ? __funnelshift_l(high, low, 1)
                        : prmt(low, high, 0x3210 + 0x1111 * (bits / 8));
    };
    const auto low = static_cast<uint32_t>(x);
    const auto high = static_cast<uint32_t>(x >> 32U);
    return uint64_t{half(high, low)} << 32U | half(low, high);
  }
};

template <Tier kTier>
__device__ __forceinline__ uint32_t fnv_step(uint32_t state, uint32_t bytes) {
  return (kTier == Tier::ptx ? lop3<kLopA ^ (kLopB & kLopC)>(state, bytes, 0xff)
                             : state ^ (bytes & 0xffU)) *
         kFnv32Prime;
}

/// The prime is 2^40 + 0x1b3, so the ptx tier needs one wide product and a shift.
template <Tier kTier>
__device__ __forceinline__ uint64_t fnv_step(uint64_t state, uint32_t bytes) {
  if (kTier != Tier::ptx) return (state ^ (bytes & 0xffU)) * kFnv64Prime;
  const uint32_t low = lop3<kLopA ^ (kLopB & kLopC)>(static_cast<uint32_t>(state), bytes, 0xff);
  const uint32_t high = static_cast<uint32_t>(state >> 32U) * 0x1b3 + prmt(low, 0, 0x2104);
  asm("{\n.reg .b64 upper;\nmov.b64 upper, {0, %2};\nmad.wide.u32 %0, %1, 0x1b3, upper;\n}"
      : "=l"(state)
      : "r"(low), "r"(high));
  return state;
}

template <class Word, Tier kTier>
__global__ void __launch_bounds__(kThreads)
    vector_fnv(const uint8_t* x, uint32_t* digests, int64_t count, int length) {
  wait_for_earlier_kernels();
  const int64_t vector = thread_in_grid();
  if (vector >= count) return;
  Word state = sizeof(Word) == 4 ? kFnv32Start : static_cast<Word>(kFnv64Start);
  for (int at = 0; at < length; at += kBlakeBlockBytes) {
    uint32_t words[32];
    load_block(words, x + vector * length + at, length - at, length % kVectorBytes == 0);
    unrolled<kBlockVectors>([&](int v) {
      const int left = length - at - v * kVectorBytes;
      const auto step = [&](int i) {
        state = fnv_step<kTier>(state, words[4 * v + i / 4] >> i % 4 * 8);
      };
      if (left >= kVectorBytes) {
        unrolled<kVectorBytes>(step);
      } else if (left > 0) {
        unrolled<kVectorBytes>([&](int i) {
          if (i < left) step(i);
        });
      }
    });
  }
  reinterpret_cast<Word*>(digests)[vector] = state;
}

template <class Rotation>
__global__ void __launch_bounds__(kThreads)
    vector_blake2b(const uint8_t* x, uint32_t* digests, int64_t count, int length) {
  wait_for_earlier_kernels();
  const int64_t vector = thread_in_grid();
  if (vector >= count) return;
  Blake2b digest;
  for (int at = 0; at == 0 || at < length; at += kBlakeBlockBytes) {
    uint32_t words[32];
    uint64_t block[16];
    load_block(words, x + vector * length + at, length - at, length % kVectorBytes == 0);
    unrolled<16>([&](int i) { block[i] = uint64_t{words[2 * i + 1]} << 32U | words[2 * i]; });
    digest.compress(block, min(at + kBlakeBlockBytes, length), at + kBlakeBlockBytes >= length,
                    Rotation{});
  }
  unrolled<4>([&](int i) {
    reinterpret_cast<ulonglong2*>(digests)[4 * vector + i] = {digest.state[2 * i],
                                                              digest.state[2 * i + 1]};
  });
}

Kernel hash_kernel(const Params& params, Tier tier) {
  constexpr std::array kKernels{
      std::array{naive_hash<Algorithm::blake2b>, vector_blake2b<PlainRotation>,
                 vector_blake2b<PtxRotation>},
      std::array{naive_hash<Algorithm::fnv1a32>, vector_fnv<uint32_t, Tier::warp>,
                 vector_fnv<uint32_t, Tier::ptx>},
      std::array{naive_hash<Algorithm::fnv1a64>, vector_fnv<uint64_t, Tier::warp>,
                 vector_fnv<uint64_t, Tier::ptx>}};
  const auto kernel =
      kKernels.at(chosen_in<size_t>(params, kAlgorithm)).at(static_cast<size_t>(tier));
  return {[=](const Call& call) {
    const Tensor& x = call.inputs[0];
    launch(kernel, {ceil_div(x.rows(), kThreads), kThreads}, call.context, x.as<const uint8_t>(),
           call.outputs[0].as<uint32_t>(), x.rows(), static_cast<int>(x.width()));
  }};
}

std::vector<Shape> shapes_of(SizeClass size_class) {
  switch (size_class) {
    case SizeClass::quick: return {{1'000'000, 256}};
    case SizeClass::reference:
      return {{1000, 16}, {1'000'000, 16}, {1'000'000, 96}, {1'000'000, 256}, {100'000, 4096}};
    case SizeClass::small:
      return {{3, 0}, {1, 1}, {130, 3}, {33, 127}, {33, 128}, {33, 129}, {1001, 144}, {17, 5003}};
    case SizeClass::large: return {{17'000'000, 256}};
    default: return {};
  }
}

const Registration kHash({
    .name = "ternary/hash",
    .summary = "BLAKE2b-512 or FNV-1a of each packed vector; the shape is VECTORSxBYTES",
    .bytes_formula = "vectors (bytes + digest)",
    .flops_formula = "0",
    .parameters = {kAlgorithm},
    .sizes = {[](SizeClass size_class, DType) {
      return with_each(kAlgorithm, of_shapes(shapes_of(size_class)));
    }},
    .problem = hash_problem,
    .native = tiers(hash_kernel),
    .display = {.is_ranked_by_ceiling = false},
});

}  // namespace
}  // namespace warpgauge::ternary
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
