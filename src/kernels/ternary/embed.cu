// ternary/embed: rows of a table as fp32. A row of bits has a scale of its own.

#include "core/numbers.hpp"
#include "gpu/device/divisor.cuh"
#include "kernels/op/indices.cuh"
#include "kernels/ternary/packed.cuh"
#include "kernels/ternary/suite.hpp"
#include "measure/check/reference.cuh"

// Offsets within a tile or a row fit in 32 bits, and 64 would cost instructions.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace warpgauge::ternary {
namespace {

/// In a table of one bit, a set bit is negative.
enum class Data { dense, one_bit, two_bits };

const Parameter kData = choice_of("data", "the table", {"dense", "1bit", "2bit"});
constexpr int kThreads = 256;
constexpr int kStagedThreads = 512;
constexpr int kStagedInFlight = 8;
constexpr int kInFlight = 4;
constexpr int kChunksInWord = 8;

WG_HOST_DEVICE int code_at(Data data, const uint32_t* table, int64_t i) {
  if (data == Data::two_bits) return trit_at(table, i);
  return (table[i / 32] >> i % 32 & 1U) != 0 ? -1 : 1;
}

Problem embed_problem(const Params& params) {
  const Shape& shape = matrix_shape(params, "LOOKUPSxWIDTH", 32);
  const Data data = chosen_in<Data>(params, kData);
  const int64_t width = shape[1];
  const int64_t vocab = params.integer("vocab");
  const auto reference = [=] WG_HOST_DEVICE(const Io& io, int64_t i) {
    const auto id = static_cast<int64_t>(io.in(0, i / width));
    const int64_t at = id * width + i % width;
    io.expect(0, i,
              data == Data::dense ? io.in(1, at)
                                  : io.in(2, id) * code_at(data, io.packed<uint32_t>(1), at));
  };
  Problem problem{.inputs = {{"ids", DType::int64, {shape[0]}, op::distinct_below(vocab)}},
                  .outputs = {{"y", DType::fp32, shape}},
                  .reference = element_reference(element_count(shape), reference)};
  if (data == Data::dense) {
    problem.inputs.push_back({"table", DType::fp32, {vocab, width}});
  } else {
    problem.inputs.push_back(
        random_words("table", vocab, width / (data == Data::one_bit ? 32 : 16)));
    problem.inputs.push_back({"scales", DType::fp32, {vocab, 1}});
  }
  problem.cost = {.read_bytes = 8 * shape[0], .written_bytes = size_in_bytes(DType::fp32, shape)};
  for (size_t i = 1; i < problem.inputs.size(); ++i) {
    Input& table = problem.inputs[i];
    table.shared = true;
    problem.cost.read_bytes +=
        size_in_bytes(table.dtype, {std::min(shape[0], vocab), table.shape[1]});
  }
  return problem;
}

struct Lookups {
  op::Indices indices;
  const uint32_t* table;
  const float* scales;
  float* y;
  int64_t count;
  Divisor chunks;  ///< Of four values, in a row.
};

template <Data kForm>
__global__ void naive_embed(const Lookups args) {
  wait_for_earlier_kernels();
  const int64_t width = 4 * args.chunks.value();
  const int64_t i = thread_in_grid();
  if (i >= args.count * width) return;
  const int64_t id = args.indices.checked(args.indices.ids[i / width]);
  if (!args.indices.accept(id)) return;
  const int64_t at = id * width + i % width;
  args.y[i] = kForm == Data::dense ? __uint_as_float(args.table[at])
                                   : args.scales[id] * code_at(kForm, args.table, at);
}

/// The bits of 32 values.
template <Data kForm>
using Word = std::conditional_t<kForm == Data::one_bit, uint32_t, uint2>;

/// As packed values have them: which are not 0, and which are negative.
__device__ __forceinline__ uint2 as_pair(uint32_t word) { return {~0U, word}; }
__device__ __forceinline__ uint2 as_pair(uint2 word) { return word; }

/// The four values of a dense table, or the pair of words that holds them and their row's scale.
template <Data kForm, Tier kTier>
__device__ __forceinline__ uint4 fetch(const Lookups& args, int64_t id, int64_t chunk) {
  const uint64_t at = id * args.chunks.value() + chunk;
  if (kForm == Data::dense) {
    const uint4* from = reinterpret_cast<const uint4*>(args.table) + at;
    return kTier == Tier::ptx ? load_once(from) : *from;
  }
  const uint2 pair = as_pair(reinterpret_cast<const Word<kForm>*>(args.table)[at / kChunksInWord]);
  return {pair.x, pair.y, __float_as_uint(args.scales[id])};
}

template <Data kForm, Tier kTier>
__device__ __forceinline__ Pack<float, 4> expand(uint4 fetched) {
  if (kForm == Data::dense) return cuda::std::bit_cast<Pack<float, 4>>(fetched);
  // A row is whole words, so a thread's place in its word is the same for every chunk.
  const unsigned shift = threadIdx.x % 8 * 4;
  const uint2 pair{kForm == Data::one_bit ? ~0U : fetched.x >> shift, fetched.y >> shift};
  const float scale = __uint_as_float(fetched.z);
  return make_pack<float, 4>([&](int i) {
    if (kTier == Tier::ptx) return negate_or_drop(scale, pair, i);
    return (pair.x >> i & 1U) == 0 ? 0 : (pair.y >> i & 1U) != 0 ? -scale : scale;
  });
}

/// A thread writes 16 bytes at a time. Each waits for an id and then for the table, so the ptx tier
/// has several on their way.
template <Data kForm, Tier kTier, int kChunks>
__global__ void __launch_bounds__(kThreads) vector_embed(const Lookups args) {
  const int64_t first = int64_t{blockIdx.x} * kThreads * kChunks + threadIdx.x;
  const int64_t last = args.count * args.chunks.value() - 1;
  Divisor::Result<int64_t> places[kChunks];
  unrolled<kChunks>(
      [&](int i) { places[i] = args.chunks.divide(min(first + i * kThreads, last)); });
  wait_for_earlier_kernels();
  int64_t ids[kChunks];
  uint4 fetched[kChunks];
  unrolled<kChunks>(
      [&](int i) { ids[i] = args.indices.checked(args.indices.ids[places[i].quotient]); });
  unrolled<kChunks>([&](int i) {
    fetched[i] = fetch<kForm, kTier>(args, op::or_first(ids[i]), places[i].remainder);
  });
  bool is_valid = true;
  unrolled<kChunks>([&](int i) {
    const int64_t chunk = first + i * kThreads;
    store_pack(args.y + 4 * chunk, expand<kForm, kTier>(fetched[i]),
               chunk <= last && ids[i] != op::Indices::kBad);
    is_valid = is_valid && ids[i] != op::Indices::kBad;
  });
  if (!is_valid) (void)args.indices.accept(op::Indices::kBad);
}

/// DRAM loses time whenever it turns from writing to reading, and a table of bits is read in
/// crumbs. So each warp first brings `depth` words a lane to shared memory, which stand for many
/// KiB of its output, and then only writes.
template <Data kForm>
__global__ void __launch_bounds__(kStagedThreads, 1) staged_embed(const Lookups args, int depth) {
  extern __shared__ uint2 memory[];
  const unsigned lane = threadIdx.x % kWarpSize;
  const unsigned place = threadIdx.x / kWarpSize * depth * kWarpSize;
  auto* all_words = reinterpret_cast<Word<kForm>*>(memory);
  Word<kForm>* words = all_words + place;
  float* scales = reinterpret_cast<float*>(all_words + depth * kStagedThreads) + place;
  const int64_t last = args.count * args.chunks.value() / kChunksInWord - 1;
  const int64_t step = threads_in_grid();
  wait_for_earlier_kernels();
  for (int64_t first = thread_in_grid() - lane; first <= last; first += depth * step) {
    bool is_valid = true;
    for (int i = 0; i < depth && first + i * step <= last; i += kStagedInFlight) {
      int64_t ids[kStagedInFlight];
      uint32_t chunks[kStagedInFlight];
      unrolled<kStagedInFlight>([&](int n) {
        const auto at =
            args.chunks.divide(min(first + (i + n) * step + lane, last) * kChunksInWord);
        ids[n] = args.indices.ids[at.quotient];
        chunks[n] = at.remainder;
      });
      uint4 fetched[kStagedInFlight];
      unrolled<kStagedInFlight>([&](int n) {
        const int64_t id = args.indices.checked(ids[n]);
        is_valid = is_valid && id != op::Indices::kBad;
        fetched[n] = fetch<kForm, Tier::ptx>(args, op::or_first(id), chunks[n]);
      });
      unrolled<kStagedInFlight>([&](int n) {
        const unsigned slot = (i + n) * kWarpSize + lane;
        if constexpr (kForm == Data::one_bit) {
          words[slot] = fetched[n].y;
        } else {
          words[slot] = {fetched[n].x, fetched[n].y};
        }
        scales[slot] = __uint_as_float(fetched[n].z);
      });
    }
    if (!is_valid) (void)args.indices.accept(op::Indices::kBad);
    __syncwarp();
    for (int i = 0; i < depth && first + i * step <= last; ++i) {
      const int64_t first_word = first + i * step;
      unrolled<kChunksInWord>([&](int n) {
        const unsigned word = (n * kWarpSize + lane) / kChunksInWord;
        const uint2 pair = as_pair(words[i * kWarpSize + word]);
        const uint4 fetched{pair.x, pair.y, __float_as_uint(scales[i * kWarpSize + word])};
        store_pack(args.y + 4 * (first_word * kChunksInWord + n * kWarpSize + lane),
                   expand<kForm, Tier::ptx>(fetched), first_word + word <= last);
      });
    }
    __syncwarp();
  }
}

template <Data kForm>
void launch_staged(const Lookups& args, const LaunchContext& context) {
  constexpr int kBytesForEach = kStagedThreads * (sizeof(Word<kForm>) + sizeof(float));
  const GpuLimits& gpu = current_gpu();
  const int64_t words = args.count * args.chunks.value() / kChunksInWord;
  const int64_t batches =
      std::min<int64_t>(gpu.shared_bytes / (kBytesForEach * kStagedInFlight),
                        ceil_div(words, gpu.sms * kStagedThreads * kStagedInFlight));
  const auto depth = static_cast<int>(batches * kStagedInFlight);
  launch(staged_embed<kForm>, {gpu.sms, kStagedThreads, 1, depth * kBytesForEach}, context, args,
         depth);
}

template <Data kForm>
void launch_embed(const Call& call, Tier tier) {
  const Tensor& y = call.outputs[0];
  const Lookups args{
      {call.inputs[0].as<const int64_t>(), call.inputs[1].rows(), call.context.bad_index},
      call.inputs[1].as<const uint32_t>(),
      call.inputs.back().as<const float>(),
      y.as<float>(),
      y.rows(),
      Divisor(y.width() / 4)};
  const auto run = [&](auto kernel, int64_t threads) {
    launch(kernel, {ceil_div(threads, kThreads), kThreads}, call.context, args);
  };
  const int64_t chunks = y.count() / 4;
  if (tier == Tier::naive) return run(naive_embed<kForm>, y.count());
  if (tier == Tier::warp) return run(vector_embed<kForm, Tier::warp, 1>, chunks);
  const bool fills_card = chunks > int64_t{current_gpu().sms} * 2048 * kInFlight;
  if constexpr (kForm != Data::dense) {
    if (fills_card) return launch_staged<kForm>(args, call.context);
  }
  if (fills_card)
    return run(vector_embed<kForm, Tier::ptx, kInFlight>, ceil_div(chunks, kInFlight));
  run(vector_embed<kForm, Tier::ptx, 1>, chunks);
}

Kernel embed_kernel(const Params& params, Tier tier) {
  constexpr std::array kLaunchers{launch_embed<Data::dense>, launch_embed<Data::one_bit>,
                                  launch_embed<Data::two_bits>};
  return {[run = kLaunchers.at(chosen_in<size_t>(params, kData)), tier](const Call& call) {
    run(call, tier);
  }};
}

std::vector<Params> cases_of(SizeClass size_class) {
  const auto small = [](const Shape& shape, int64_t vocab) {
    return Params{{"shape", shape}, {"vocab", vocab}};
  };
  switch (size_class) {
    case SizeClass::quick: return of_shapes({{1, 4096}, {16'384, 4096}});
    case SizeClass::reference:
      return of_shapes({{1, 4096}, {256, 4096}, {16'384, 4096}, {131'072, 384}});
    case SizeClass::small:
      return {small({1, 32}, 1), small({77, 96}, 5), small({1001, 4128}, 2000),
              small({3001, 2080}, 4000)};
    case SizeClass::large: return of_shapes({{1'050'000, 4096}});
    default: return {};
  }
}

const Registration kEmbed({
    .name = "ternary/embed",
    .summary = "rows of a table of floats, 1-bit or 2-bit values; the shape is LOOKUPSxWIDTH",
    .bytes_formula = "the rows that are looked up + 8 lookups + 4 lookups width",
    .flops_formula = "0",
    .parameters = {kData,
                   {.name = "vocab",
                    .initial = op::kReferenceVocabulary,
                    .help = "rows of the table",
                    .range = IntegerRange{1, (int64_t{1} << 31) - 1}}},
    .sizes = {[](SizeClass size_class, DType) { return with_each(kData, cases_of(size_class)); }},
    .problem = embed_problem,
    .native = tiers(embed_kernel),
});

}  // namespace
}  // namespace warpgauge::ternary
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
