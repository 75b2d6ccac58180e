// DRAM bandwidth at five mixes of reading and writing. Each block takes the next tile, so the card
// sweeps memory in order, as a tuned kernel does.

#include <algorithm>
#include <array>

#include "core/numbers.hpp"
#include "core/text.hpp"
#include "gpu/device/reduce.cuh"
#include "measure/ceilings.hpp"
#include "measure/check/reference.cuh"
#include "measure/spec/benchmark.hpp"

namespace warpgauge {
namespace {

constexpr int kThreads = 256;
constexpr int kStreamThreads = 1024;
constexpr int kWordsPerVector = 4;
constexpr int kReadVectors = 4;
constexpr int64_t kTileWords = int64_t{kThreads} * kReadVectors * kWordsPerVector;

/// Words have 31 random bits, so that they read the same as signed and unsigned numbers.
constexpr uint32_t kWordMask = 0x7fffffff;

struct Mix {
  const char* name;
  int reads;
  int writes;
};

constexpr std::array kMixes{Mix{"read", 1, 0}, Mix{"read2_write1", 2, 1}, Mix{"copy", 1, 1},
                            Mix{"read1_write4", 1, 4}, Mix{"write", 0, 1}};

const Mix& mix_of(const Params& params) {
  std::vector<std::string> names;
  for (const Mix& mix : kMixes) {
    if (params.text("mix") == mix.name) return mix;
    names.emplace_back(mix.name);
  }
  throw usage_error(unknown_name("mix", params.text("mix"), names));
}

WG_HOST_DEVICE inline uint32_t written_word(int64_t i) {
  return static_cast<uint32_t>(i) * 0x9e3779b1U & kWordMask;
}

Reference checksum_reference(int64_t tiles) {
  return row_reference(
      tiles, kTileWords, [] WG_HOST_DEVICE(const Io& io, const Team& team, int64_t tile) {
        double total = 0;
        for (int64_t i = team.first(); i < kTileWords; i += team.step())
          total += io.in(0, tile * kTileWords + i);
        total = team.sum(total);
        if (team.leads())
          io.expect(0, tile, static_cast<double>(static_cast<uint64_t>(total) & kWordMask));
      });
}

/// Each block's part of the inputs is written `writes` times in a row.
Reference stream_reference(int64_t words, int reads, int writes) {
  return element_reference(words * writes, [=] WG_HOST_DEVICE(const Io& io, int64_t i) {
    constexpr int64_t kBlockWords = int64_t{kStreamThreads} * kWordsPerVector;
    const int64_t from = i / kBlockWords / writes * kBlockWords + i % kBlockWords;
    uint32_t word = reads == 0 ? written_word(from) : 0;
    for (int input = 0; input < reads; ++input) word ^= static_cast<uint32_t>(io.in(input, from));
    io.expect(0, i, word);
  });
}

Problem dram_problem(const Params& params) {
  const Mix& mix = mix_of(params);
  const int64_t tile_bytes = kTileWords * size_of(DType::int32) * (mix.reads + mix.writes);
  const int64_t tiles = params.integer("size_bytes") / tile_bytes;
  if (tiles < 1) throw usage_error("size_bytes must be at least " + std::to_string(tile_bytes));
  const int64_t words = tiles * kTileWords;
  Problem problem;
  for (int i = 0; i < mix.reads; ++i) {
    problem.inputs.push_back({i == 0 ? "a" : "b",
                              DType::int32,
                              {words},
                              {.kind = Fill::Kind::uniform, .limit = int64_t{kWordMask} + 1}});
  }
  problem.outputs = {{"y", DType::int32, {mix.writes == 0 ? tiles : words * mix.writes}}};
  problem.reference =
      mix.writes == 0 ? checksum_reference(tiles) : stream_reference(words, mix.reads, mix.writes);
  problem.streaming(0);
  if (mix.writes == 0) problem.cost.written_bytes = 0;  // The checksums are 0.02% of the bytes.
  return problem;
}

struct Checksum {
  uint32_t total = 0;

  __device__ void merge(const Checksum& other) { total += other.total; }

  [[nodiscard]] __device__ Checksum across(int lanes) const {
    return {reduce_lanes(total, lanes, [](uint32_t a, uint32_t b) { return a + b; })};
  }
};

__global__ void read_kernel(const uint4* a, uint32_t* checksums) {
  const uint4* mine = a + int64_t{blockIdx.x} * kThreads * kReadVectors + threadIdx.x;
  Checksum sum;
  wait_for_earlier_kernels();
  unrolled<kReadVectors>([&](int v) {
    const uint4 words = mine[int64_t{v} * kThreads];
    sum.total += words.x + words.y + words.z + words.w;
  });
  sum = reduce_block_row(sum);
  if (threadIdx.x == 0) checksums[blockIdx.x] = sum.total & kWordMask;
}

template <int kReads>
__global__ void stream_kernel(const uint4* a, const uint4* b, uint4* y) {
  const int64_t v = thread_in_grid();
  const int64_t i = v * kWordsPerVector;
  wait_for_earlier_kernels();
  uint4 words = kReads > 0 ? a[v]
                           : uint4{written_word(i), written_word(i + 1), written_word(i + 2),
                                   written_word(i + 3)};
  if constexpr (kReads == 2) {
    const uint4 other = b[v];
    words = {words.x ^ other.x, words.y ^ other.y, words.z ^ other.z, words.w ^ other.w};
  }
  y[v] = words;
}

/// Four blocks in a row copy the same part, so that the writes stay in order. Three of them find it
/// in L2.
__global__ void fan_out_kernel(const uint4* a, uint4* y) {
  constexpr int kVectors = kStreamThreads / kThreads;
  uint4 words[kVectors];
  const auto offset = [](int64_t block, int v) {
    return (block * kVectors + v) * kThreads + threadIdx.x;
  };
  wait_for_earlier_kernels();
  unrolled<kVectors>([&](int v) { words[v] = a[offset(blockIdx.x / 4, v)]; });
  unrolled<kVectors>([&](int v) { y[offset(blockIdx.x, v)] = words[v]; });
}

Kernel dram_kernel(const Params& params) {
  return {[mix = mix_of(params)](const Call& call) {
    const auto input = [&](int i) {
      return i < mix.reads ? call.inputs[i].as<const uint4>() : nullptr;
    };
    const Tensor& y = call.outputs[0];
    if (mix.writes == 0) {
      launch(read_kernel, {y.count(), kThreads}, call.context, input(0), y.as<uint32_t>());
      return;
    }
    const int64_t blocks = y.count() / kWordsPerVector / kStreamThreads;
    if (mix.writes > 1)
      return launch(fan_out_kernel, {blocks, kThreads}, call.context, input(0), y.as<uint4>());
    const std::array kernels{stream_kernel<0>, stream_kernel<1>, stream_kernel<2>};
    launch(kernels.at(mix.reads), {blocks, kStreamThreads}, call.context, input(0), input(1),
           y.as<uint4>());
  }};
}

std::vector<Params> every_mix(SizeClass /*size_class*/, DType /*dtype*/) {
  std::vector<Params> cases;
  cases.reserve(kMixes.size());
  for (const Mix& mix : kMixes) cases.push_back({{"mix", std::string(mix.name)}});
  return cases;
}

const Registration kDram({
    .name = kDramBenchmark,
    .summary = "DRAM bandwidth by mix of reads and writes: the ceiling for memory-bound kernels",
    .bytes_formula = "size_bytes",
    .flops_formula = "0",
    .parameters = {{"mix", std::string("read"),
                    "read, read2_write1, copy, read1_write4 or write; without it, each in turn"},
                   {"size_bytes", 4 * kGiB, "read and written by one call"}},
    .takes_shape = false,
    .sizes = {every_mix},
    .problem = dram_problem,
    .native = {{"cuda", dram_kernel}},
    .primary = metric::kBandwidth,
    .in_overview = true,
});

}  // namespace
}  // namespace warpgauge
