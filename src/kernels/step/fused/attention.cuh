#pragma once

// Attention inside the persistent kernel. A block takes one share of the keys of one KV head, and
// the cache comes through the ring as weights do, so it is there before the queries are.
//
// In each round, up to four warps multiply 16 keys each by the queries. Then each of head_dim / 16
// warps works out the softmax, and multiplies by its 16 columns of the values. So no sums pass
// between warps. Both products are transposed, which makes the query heads the mma's 8 columns.

#include "gpu/device/mma.cuh"
#include "kernels/step/fused/tensors.cuh"

// Offsets within a piece or a head fit in 32 bits, and 64 would cost instructions.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace warpgauge::step::fused {

/// Rows in shared memory are padded, so that a column lies in different banks.
constexpr int padded_row_bytes(int head_dim) { return 2 * head_dim + kVectorBytes; }
constexpr int kScoreStride = kMostRoundKeys + 16;

/// The new key and value follow the queries.
enum : int { kKeyRow = kHeadsAtOnce, kValueRow, kRows };

struct AttentionScratch {
  float scores[2][kHeadsAtOnce]
              [kScoreStride];  ///< One round's are read while the next are written.
  std::byte rows[kRows * padded_row_bytes(256)];
};

/// One strip of a kAttend job.
struct Share {
  int index;
  int sequence;
  int kv_head;
  int head;  ///< The first that attends.
  int heads;
  int first_key;
  int end_key;  ///< It may lie past the last.
  int64_t cache_at;

  __device__ Share(const Tensors& t, const Job& job, int strip) {
    const KeyShares keys = t.keys[job.at];
    const int group = t.heads / t.kv_heads;
    const int parts = (group + kHeadsAtOnce - 1) / kHeadsAtOnce;
    const int of_all = strip / keys.shares / parts;
    const int in_group = strip / keys.shares % parts * kHeadsAtOnce;
    const auto start_of = [&](int share) {
      return keys.first_key + share * keys.rounds / keys.shares * round_keys(t.head_dim);
    };
    index = strip % keys.shares;
    sequence = of_all / t.kv_heads;
    kv_head = of_all % t.kv_heads;
    head = kv_head * group + in_group;
    heads = min(group - in_group, kHeadsAtOnce);
    first_key = start_of(index);
    end_key = start_of(index + 1);
    cache_at = (int64_t{layer_of(job) * t.batch + sequence} * t.capacity * t.kv_heads + kv_head) *
               t.head_dim;
  }

  [[nodiscard]] __device__ Bf16* cached(const Tensors& t, int cache, int key) const {
    return t.caches[cache] + cache_at + int64_t{key} * t.kv_heads * t.head_dim;
  }
};

/// Rows from the new token's on become zeros, so that a NaN there stays out of the products.
__device__ __forceinline__ void fetch_share(const Tensors& t, const Share& share,
                                            quant::ptx::Fetcher& fetcher) {
  const int keys = round_keys(t.head_dim);
  const int chunks = t.head_dim / kPerVector<Bf16>;
  const int rows_at_once = kWarpSize / chunks;
  const int row = static_cast<int>(lane()) / chunks;
  const int chunk = static_cast<int>(lane()) % chunks;
  const int to_step = rows_at_once * padded_row_bytes(t.head_dim);
  const int from_step = rows_at_once * t.kv_heads * t.head_dim;
  for (int first = share.first_key; first < share.end_key; first += keys) {
#pragma unroll 1
    for (int cache = 0; cache < 2; ++cache) {
      fetcher.fetch_with([&](uint32_t piece) {
        uint32_t to = piece + row * padded_row_bytes(t.head_dim) + chunk * kVectorBytes;
        const Bf16* from = share.cached(t, cache, first + row) + chunk * kPerVector<Bf16>;
#pragma unroll 8
        for (int i = 0; i < keys; i += rows_at_once, to += to_step, from += from_step)
          copy_async_or_zeros(to, from, first + row + i < t.length - 1);
      });
    }
  }
}

class Attender {
 public:
  __device__ Attender(const Tensors& t, const Job& job, int strip, quant::ptx::Place& place,
                      AttentionScratch& scratch, int warp)
      : t_(t),
        job_(job),
        share_(t, job, strip),
        place_(place),
        scratch_(scratch),
        warp_(warp),
        row_bytes_(padded_row_bytes(t.head_dim)),
        steps_(round_keys(t.head_dim) / 16) {}

  __device__ __forceinline__ void run() {
    const bool has_columns = 16 * warp_ < t_.head_dim;
    const int score_step = quant::ptx::kMultipliers - 1 - warp_;
    meet_multipliers();
    const bool is_new_row = (warp_ == kKeyRow || warp_ == kValueRow) && share_.end_key >= t_.length;
    if (warp_ < share_.heads || is_new_row) make_row();
    meet_multipliers();
    int side = 0;
#pragma unroll 1
    for (int first = share_.first_key; first < share_.end_key; first += 16 * steps_, side ^= 1) {
      place_.ring.wait_until_full();
      if (score_step < steps_) score(first, score_step, side);
      place_.release_piece();
      meet_multipliers();
      place_.ring.wait_until_full();
      if (has_columns) add_values(first, side);
      place_.release_piece();
    }
    if (has_columns) publish_share();
  }

 private:
  static constexpr int kMostPairs = 256 / 2 / kWarpSize;
  static constexpr int kMostSteps = kMostRoundKeys / 16;

  __device__ static int g() { return static_cast<int>(lane() / 4); }
  __device__ static int t() { return static_cast<int>(lane() % 4); }

  /// Of the lane that has the statistics of column 2t + e.
  __device__ static float of_column(float value, int e) {
    return __shfl_sync(kAllLanes, value, 8 * t() + 4 * e);
  }

  /// A warp norms and rotates one head. Its values 2i and 2i + 1 turn together.
  __device__ __forceinline__ void make_row() const {
    const int dim = t_.head_dim;
    const bool is_query = warp_ < kKeyRow;
    const bool turns = warp_ != kValueRow;
    const bool is_normed = turns && t_.head_norms != nullptr;
    const auto exists = [&](int i) { return i / 2 * kWarpSize < dim / 2; };
    const auto column = [&](int i) {
      return i / 2 * kWarpSize + i % 2 * (dim / 2) + static_cast<int>(lane());
    };
    const int norm_at = (2 * layer_of(job_) + (is_query ? 0 : 1)) * dim;
    float weights[2 * kMostPairs];
    float angles[2 * kMostPairs];
    unrolled<2 * kMostPairs>([&](int i) {
      weights[i] =
          is_normed && exists(i) ? __bfloat162float(t_.head_norms[norm_at + column(i)]) : 1;
      angles[i] =
          turns && exists(i) ? t_.angles[job_.at][column(i)] : static_cast<float>(1 - i % 2);
    });
    const int head = is_query ? share_.head + warp_
                              : t_.heads + (warp_ - kKeyRow) * t_.kv_heads + share_.kv_head;
    const TaggedWord* from =
        t_.words(t_.exchange.qkv) + (share_.sequence * t_.qkv_width + head * dim);
    TaggedWord words[2 * kMostPairs];
    await(words, job_.tag, [&](int i) { return from + column(i); }, exists);

    float squares = 0;
    unrolled<2 * kMostPairs>([&](int i) { squares += words[i].value * words[i].value; });
    const float factor =
        is_normed
            ? fast_rsqrt(warp_sum(squares) * fast_reciprocal(static_cast<float>(dim)) + t_.eps)
            : 1;
    auto* row = reinterpret_cast<Bf16*>(scratch_.rows + warp_ * row_bytes_);
    const bool is_cached = !is_query && share_.head == share_.kv_head * (t_.heads / t_.kv_heads);
    Bf16* cached = share_.cached(t_, turns ? 0 : 1, t_.length - 1);
    unrolled<2 * kMostPairs>([&](int i) {
      if (!exists(i)) return;
      const float other = words[i ^ 1].value * weights[i ^ 1] * angles[i | 1];
      const Bf16 value = __float2bfloat16(
          factor * (words[i].value * weights[i] * angles[i & ~1] + (i % 2 == 0 ? -other : other)));
      row[column(i)] = value;
      if (is_cached) cached[column(i)] = value;
    });
  }

  /// The address of a row of the piece whose first key is `first`.
  [[nodiscard]] __device__ uint32_t row_in_piece(int first, int row, int new_row) const {
    return first + row == t_.length - 1 ? shared_address(scratch_.rows) + new_row * row_bytes_
                                        : shared_address(place_.piece()) + row * row_bytes_;
  }

  /// A step's scores are stored so that the four of a lane's next operand lie together.
  __device__ __forceinline__ void score(int first, int step, int side) const {
    const uint32_t keys = row_in_piece(first, 16 * step + static_cast<int>(lane() % 16), kKeyRow) +
                          lane() / 16 * kVectorBytes;
    const uint32_t queries =
        shared_address(scratch_.rows) + lane() % 8 * row_bytes_ + lane() / 8 * kVectorBytes;
    float4 sums[4]{};
#pragma unroll 2
    for (int at = 0; at < 2 * t_.head_dim; at += 128) {
      unrolled<2>([&](int i) {
        const uint4 q = mma::load_matrices(queries + at + 64 * i);
        sums[2 * i] = mma::bf16(mma::load_matrices(keys + at + 64 * i), {q.x, q.y}, sums[2 * i]);
        sums[2 * i + 1] =
            mma::bf16(mma::load_matrices(keys + at + 64 * i + 32), {q.z, q.w}, sums[2 * i + 1]);
      });
    }
    float scores[4];
    unrolled<4>([&](int i) {
      scores[i] = fold_pairs<4>([&](int part) { return mma::element(sums[part], i); },
                                [](float a, float b) { return a + b; });
    });
    t_.attention_logits.cap(scores);
    unrolled<4>([&](int i) {
      const bool is_seen = first + 16 * step + g() + i / 2 * 8 < t_.length;
      scratch_.scores[side][2 * t() + i % 2][16 * step + g() / 2 * 4 + i / 2 * 2 + g() % 2] =
          is_seen ? scores[i] * t_.attention_logits.to_log2 : -INFINITY;
    });
  }

  /// A quad keeps the statistics of head g.
  __device__ __forceinline__ void add_values(int first, int side) {
    const auto larger = [](float a, float b) { return fmaxf(a, b); };
    float4 scores[kMostSteps];
    uint4 values[kMostSteps];
    unrolled<kMostSteps>([&](int step) {
      scores[step] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY};
      values[step] = {};
      if (step >= steps_) return;
      scores[step] =
          *reinterpret_cast<const float4*>(&scratch_.scores[side][g()][16 * step + 4 * t()]);
      const int row = 16 * step + static_cast<int>(lane() % 8 + lane() / 16 * 8);
      values[step] = mma::load_matrices<true>(row_in_piece(first, row, kValueRow) +
                                              (2 * warp_ + lane() / 8 % 2) * kVectorBytes);
    });
    const auto score_at = [&](int i) { return mma::element(scores[i / 4], i % 4); };
    const float shift =
        fmaxf(shift_, attention::across_row(fold_pairs<4 * kMostSteps>(score_at, larger), larger));
    const float factor = fast_exp2(shift_ - shift);
    shift_ = shift;
    total_ *= factor;
    const float2 factors{of_column(factor, 0), of_column(factor, 1)};
    o_ = {o_.x * factors.x, o_.y * factors.y, o_.z * factors.x, o_.w * factors.y};
    unrolled<kMostSteps>([&](int step) {
      const auto weights = make_pack<Bf16, 4>([&](int i) {
        const float weight = fast_exp2(score_at(4 * step + i) - shift);
        total_ += weight;
        return weight;
      });
      o_ = mma::bf16(values[step], cuda::std::bit_cast<uint2>(weights), o_);
    });
  }

  /// A packet has columns g and g + 8 of the warp's 16.
  __device__ __forceinline__ void publish_share() const {
    const float total = attention::across_row(total_, [](float a, float b) { return a + b; });
    const float inverse = fast_reciprocal(total);
    const float log_total = shift_ + __log2f(total);
    unrolled<2>([&](int e) {
      const float factor = of_column(inverse, e);
      const Packet packet{{__float_as_uint(mma::element(o_, e) * factor),
                           __float_as_uint(mma::element(o_, 2 + e) * factor)},
                          __float_as_uint(of_column(log_total, e)),
                          job_.tag};
      if (const int head = 2 * t() + e; head < share_.heads) {
        publish(t_.share_of(share_.index, share_.sequence) +
                    ((share_.head + head) * t_.head_dim / 2 + 8 * warp_ + g()),
                packet);
      }
    });
  }

  const Tensors& t_;
  const Job& job_;
  Share share_;
  quant::ptx::Place& place_;
  AttentionScratch& scratch_;
  int warp_;
  int row_bytes_;
  int steps_;  ///< Of 16 keys, in a round.
  float4 o_{};
  float shift_ = attention::OnlineSoftmax::kNoKey;
  float total_ = 0;
};

/// A warp puts together the shares of 32 columns of the attention's output, and each lane gets one.
/// The two lanes whose columns are in one packet take every other share.
__device__ __forceinline__ float merge_shares(const Tensors& t, const Job& job, int strip,
                                              int sequence) {
  constexpr int kAtOnce = 8;
  const int shares = t.keys[job.at].shares;
  const int half = static_cast<int>(lane() / 8 % 2);
  const unsigned place = 16 * strip + lane() / 16 * 8 + lane() % 8;
  float shift = attention::OnlineSoftmax::kNoKey;
  float total = 0;
  float2 sums{};
#pragma unroll 1
  for (int first = 0; first < shares; first += 2 * kAtOnce) {
    const auto exists = [&](int i) { return first + 2 * i + half < shares; };
    Packet parts[kAtOnce];
    await(
        parts, job.tag, [&](int i) { return t.share_of(first + 2 * i + half, sequence) + place; },
        exists);
    const auto log_total = [&](int i) {
      return exists(i) ? __uint_as_float(parts[i].more) : -INFINITY;
    };
    float next =
        fmaxf(shift, fold_pairs<kAtOnce>(log_total, [](float a, float b) { return fmaxf(a, b); }));
    next = fmaxf(next, __shfl_xor_sync(kAllLanes, next, 8));
    const float factor = fast_exp2(shift - next);
    shift = next;
    total *= factor;
    sums = {sums.x * factor, sums.y * factor};
    unrolled<kAtOnce>([&](int i) {
      const float weight = fast_exp2(log_total(i) - shift);
      total += weight;
      sums.x += weight * __uint_as_float(parts[i].payload.x);
      sums.y += weight * __uint_as_float(parts[i].payload.y);
    });
  }
  const float sum =
      (half == 0 ? sums.x : sums.y) + __shfl_xor_sync(kAllLanes, half == 0 ? sums.y : sums.x, 8);
  return sum * fast_reciprocal(total + __shfl_xor_sync(kAllLanes, total, 8));
}

}  // namespace warpgauge::step::fused
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
