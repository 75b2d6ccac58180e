#pragma once

// Decode reads each key once, so DRAM bounds it, and mma is fast enough on every card.
//
// A block takes one share of the keys (shares.cuh) of one KV head, and its rows are the query
// heads. Blocks that are side by side read the same pages. Each consumer warp takes a quarter of a
// stage, and the four merge at the end of a sequence. A sequence that is split between shares is
// finished by its last block.

#include "gpu/device/divisor.cuh"
#include "kernels/attention/kernels.hpp"
#include "kernels/attention/portable/partial.cuh"
#include "kernels/attention/portable/shares.cuh"

// Offsets within a tile fit in 32 bits, and 64 would cost instructions.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace warpgauge::attention::portable {

struct Cache {
  const std::byte* data;
  int64_t page_bytes;
};

struct DecodeArguments {
  /// Of [pages, lines of all KV heads, page_size, a line], where `uses_tma`. With cp.async, other
  /// loads queue behind the copies in L1, which costs a few percent.
  CUtensorMap k_map;
  CUtensorMap v_map;
  Sharing sharing;
  const std::byte* q;
  int64_t q_bytes;  ///< From one sequence to the next.
  Cache k;
  Cache v;
  const int32_t* page_table;
  void* o;
  Splits splits;
  Divisor page_size;
  int64_t pages;
  int table_width;
  int kv_heads;
  int group;
  int blocks_in_group;  ///< More than one if a KV head has more query heads than a block has rows.
  Logits logits;
  float v_scale;
  unsigned stages;
  bool uses_tma;
};

template <class T, class Stored, int kDim>
class DecodeBlock {
 public:
  using Warp = WarpAttention<T, Stored, kDim>;
  using Rows = typename Warp::Rows;
  static constexpr int kRowBytes = kDim * sizeof(Stored);
  static constexpr int kWarpKeys = 32 / sizeof(Stored);
  static constexpr int kKeys = kConsumers * kWarpKeys;
  using KeyRing = Ring<Rows, kKeys, kRowBytes>;

  struct Shared {
    PipelineBarriers<kMostStages> barriers;
    float2 statistics[kMostStages][kConsumers][kDecodeRows];
  };

  __device__ DecodeBlock(const DecodeArguments& args, Shared& shared, std::byte* stages)
      : args_(args),
        shared_(shared),
        stages_(stages),
        ring_{{shared.barriers}, shared_address(stages), args.stages} {
    const int place = static_cast<int>(blockIdx.x) % side_by_side();
    const int in_group = place % args.blocks_in_group * kDecodeRows;
    share_ = static_cast<int>(blockIdx.x) / side_by_side();
    kv_head_ = place / args.blocks_in_group;
    head_ = kv_head_ * args.group + in_group;
    rows_ = min(args.group - in_group, kDecodeRows);
  }

  __device__ __forceinline__ void produce(int producer) {
    args_.sharing.for_each_segment<kKeys>(share_, [&](const Segment& segment) {
      int key = segment.first_key;
      do {
        args_.uses_tma ? load_boxes(segment, key, producer == 1)
                       : copy_rows(segment, key, producer);
      } while ((key += kKeys) < segment.end_key);
    });
  }

  __device__ __forceinline__ void consume(int warp) {
    Segment ended{};
    args_.sharing.for_each_segment<kKeys>(share_, [&](const Segment& segment) {
      const auto query = [&](int row) {
        const auto* heads = reinterpret_cast<const T*>(args_.q + segment.sequence * args_.q_bytes);
        return row < rows_ ? heads + (head_ + row) * kDim : nullptr;
      };
      Warp rows(query(lane() / 4), query(lane() / 4 + 8), args_.logits);
      for (int done = 0;; done += kKeys, ring_.release()) {
        const int own = done + warp * kWarpKeys;
        attend(rows, warp, segment.hidden - own, segment.end_key - segment.first_key - own);
        if (segment.first_key + done + kKeys >= segment.end_key) break;
      }
      merge_warps(rows, warp, segment);
      fence_proxy_async();
      ring_.release();
      meet_consumers();
      if (segment.is_last && segment.earlier > 0) ended = segment;
      if (!segment.is_last && threadIdx.x == 0) args_.splits.handoffs[blockIdx.x].signal();
    });
    if (ended.earlier > 0) merge_shares(ended);
  }

 private:
  __device__ static void meet_consumers() { NamedBarrier{1, kConsumerThreads}.sync(); }
  [[nodiscard]] __device__ int side_by_side() const {
    return args_.kv_heads * args_.blocks_in_group;
  }

  /// The page, or -1 for a bad one, and the key's place in it.
  [[nodiscard]] __device__ int2 find(const Segment& segment, uint32_t key) const {
    const auto [column, slot] = args_.page_size.divide(key);
    const int page = args_.page_table[int64_t{segment.sequence} * args_.table_width + column];
    if (page >= 0 && page < args_.pages) return {page, static_cast<int>(slot)};
    report_bad_index(args_.sharing.bad_index);
    return {-1, 0};
  }

  __device__ __forceinline__ void copy_rows(const Segment& segment, int key, int producer) {
    ring_.fill(producer, [&](int i) {
      if (key + i < segment.first_key + segment.hidden || key + i >= segment.end_key)
        return KeyAndValue{};
      const auto [page, slot] = find(segment, key + i);
      const int64_t within = (int64_t{slot} * args_.kv_heads + kv_head_) * kRowBytes;
      return page < 0 ? KeyAndValue{}
                      : KeyAndValue{args_.k.data + page * args_.k.page_bytes + within,
                                    args_.v.data + page * args_.v.page_bytes + within};
    });
  }

  /// A warp loads a stage's keys, or its values. Lane i looks up box i.
  __device__ __forceinline__ void load_boxes(const Segment& segment, int key, bool are_values) {
    const int boxes = (min(segment.end_key - key, kKeys) + kBoxKeys - 1) / kBoxKeys;
    const int2 own = lane() < boxes ? find(segment, key + lane() * kBoxKeys) : int2{};
    const Rows to = are_values ? ring_.values() : ring_.keys();
    ring_.wait_until_empty();
    if (elect_one()) ring_.full().expect(boxes * kBoxKeys * kRowBytes);
    unrolled<kKeys / kBoxKeys>([&](int i) {
      const int4 at{0, __shfl_sync(~0U, own.y, i), kv_head_ * kRowBytes / Rows::kLineBytes,
                    __shfl_sync(~0U, own.x, i)};
      if (i < boxes && elect_one())
        load_box_once(to.from(i * kBoxKeys).address, are_values ? args_.v_map : args_.k_map, at,
                      ring_.full());
    });
    ring_.advance(ring_.stages);
  }

  /// Of the warp's keys in this stage, those from `first` to before `end` count.
  __device__ __forceinline__ void attend(Warp& rows, int warp, int first, int end) {
    const bool is_partial = first > 0 || end < kWarpKeys;
    const Rows values = ring_.values().from(warp * kWarpKeys);
    ring_.wait_until_full();
    if (end <= 0) return;
    if (is_partial) {
      // A weight of 0 does not hide a NaN.
      for (int row = 0; row < kWarpKeys; ++row) {
        if (row < first || row >= end) values.clear(row);
      }
      fence_proxy_async();
      __syncwarp();
    }
    rows.template attend<kWarpKeys>(ring_.keys().from(warp * kWarpKeys), values, [&](auto& scores) {
      if (!is_partial) return;
      hide<true>(scores, [&](int) { return end; });
      hide<false>(scores, [&](int) { return first; });
    });
  }

  /// A warp leaves its output where its last keys and values were: eight rows fit in each.
  [[nodiscard]] __device__ float* parked(int warp, int row, int column) const {
    std::byte* half = stages_ + ring_.stage * KeyRing::kStageBytes + row / 8 * kKeys * kRowBytes;
    return reinterpret_cast<float*>(half + warp * kWarpKeys * kRowBytes) + row % 8 * kDim +
           (column ^ row % 4 * 8);
  }

  /// The consumers share out the block's output, four columns at a time.
  template <class Action>
  __device__ __forceinline__ void for_each_four(const Action& action) const {
#pragma unroll 1
    for (unsigned i = threadIdx.x * 4; i < static_cast<unsigned>(rows_) * kDim;
         i += kConsumerThreads * 4)
      action(i / kDim, i % kDim);
  }

  __device__ void finish(const Partial& sum, const Segment& segment, int row, int column) const {
    sum.finish(static_cast<T*>(args_.o) +
                   (int64_t{segment.sequence} * args_.splits.heads + head_ + row) * kDim + column,
               args_.v_scale);
  }

  __device__ __forceinline__ void merge_warps(const Warp& own, int warp, const Segment& segment) {
    auto& statistics = shared_.statistics[ring_.stage];
    __syncwarp();
    unrolled<2>([&](int lower) {
      const int row = lane() / 4 + 8 * lower;
      const float total = own.softmax.row_total(lower);
      if (row >= rows_) return;
      if (lane() % 4 == 0) statistics[warp][row] = {own.softmax.shift[lower], total};
      unrolled<kDim / 2>([&](int i) {
        if (row_of(i) == lower) *parked(warp, row, Warp::column_of(i)) = own.o[i];
      });
    });
    meet_consumers();
    for_each_four([&](int row, int column) {
      Partial sum;
      sum.add<kConsumers>([&](int from) {
        return Partial{*reinterpret_cast<const float4*>(parked(from, row, column)),
                       statistics[from][row]};
      });
      if (segment.is_last && segment.earlier == 0) return finish(sum, segment, row, column);
      const int place = args_.splits.row(share_, segment.is_last, head_ + row);
      args_.splits.outputs[(place * kDim + column) / 4] = sum.o;
      if (column == 0) args_.splits.statistics[place] = sum.statistics;
    });
  }

  __device__ __forceinline__ void merge_shares(const Segment& segment) const {
    constexpr int kAtOnce = 16;
    const Splits& splits = args_.splits;
    for (int back = 1 + static_cast<int>(threadIdx.x); back <= segment.earlier;
         back += kConsumerThreads)
      splits.handoffs[blockIdx.x - back * side_by_side()].await();
    meet_consumers();
    for_each_four([&](int row, int column) {
      Partial sum;
      for (int first = 0; first <= segment.earlier; first += kAtOnce) {
        sum.add<kAtOnce>([&](int i) {
          const int place = splits.row(share_ - first - i, first + i == 0, head_ + row);
          return first + i > segment.earlier ? Partial{}
                                             : Partial{splits.outputs[(place * kDim + column) / 4],
                                                       splits.statistics[place]};
        });
      }
      finish(sum, segment, row, column);
    });
  }

  const DecodeArguments& args_;
  Shared& shared_;
  std::byte* stages_;
  KeyRing ring_;
  int share_;
  int kv_head_;
  int head_;  ///< Of the first row.
  int rows_;
};

template <class T, class Stored, int kDim>
__global__ void __launch_bounds__(kThreads, kDim == 256 ? 1 : 2)
    decode_kernel([[maybe_unused]] const __grid_constant__ DecodeArguments args) {
#if __CUDA_ARCH__ >= 800 || !defined(__CUDA_ARCH__)
  using Block = DecodeBlock<T, Stored, kDim>;
  extern __shared__ __align__(1024) std::byte stages[];
  __shared__ typename Block::Shared shared;
  Prologue prologue;
  if (threadIdx.x < kMostStages)
    shared.barriers.init(threadIdx.x, kProducers * (args.uses_tma ? 1 : kWarpSize),
                         kConsumerThreads);
  if (threadIdx.x == kWarpSize && args.uses_tma) {
    prefetch_map(args.k_map);
    prefetch_map(args.v_map);
  }
  Block block(args, shared, stages);
  const int warp = warp_in_block();
  prologue.fetch(args);
  __syncthreads();
  prologue.wait();
  warp < kConsumers ? block.consume(warp) : block.produce(warp - kConsumers);
#endif
}

}  // namespace warpgauge::attention::portable
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
