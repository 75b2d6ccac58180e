#pragma once

// Prefill with TMA and wgmma. A block stays for all its tiles, and treats their blocks of keys as
// one stream, so the tensor cores do not drain between tiles.
//
//   produce()  One thread takes tiles from the queue, and keeps a ring of K and V full.
//   Consumer   Each group of four warps has 64 rows. A step starts S = Q K^T for one block of keys
//              and O += P V for the block before, and starts the softmax of S while P V runs.
//              The groups take turns to start, so one's softmax also meets the other's products.

#include "gpu/device/box_writer.cuh"
#include "gpu/device/pipeline.cuh"
#include "kernels/attention/tiles.cuh"

namespace warpgauge::attention::hopper {

/// The card is at its power limit, and three groups take the least energy, since each key that is
/// fetched serves more rows. The blocks of keys are as long as their registers allow.
template <class T, int kHeadDim>
struct Form {
  using Element = T;
  static constexpr int kDim = kHeadDim;
  static constexpr int kKeys = kDim == 64 ? 128 : kDim == 128 ? 80 : 64;
  static constexpr int kGroups = kDim == 256 ? 2 : 3;
  static constexpr int kRows = kGroups * wgmma::kRows;
  static constexpr int kWarps = kRows / kWarpRows;
  static constexpr int kThreads = (1 + kGroups) * wgmma::kThreads;
  static constexpr int kBoxes = kDim / kBoxColumns;  ///< Side by side in a head.
  static constexpr int kQBytes = sizeof(T) * kRows * kDim;
  static constexpr int kStageBytes = sizeof(T) * kKeys * kDim;
  static constexpr int kRoomBytes = (226 << 10) - kQBytes;
  static constexpr int kOutBuffers =
      kRoomBytes - 4 * kStageBytes >= 2 * kWarps * kWarpBoxBytes ? 2 : 1;
  static constexpr int kStages =
      std::min(6, (kRoomBytes - kOutBuffers * kWarps * kWarpBoxBytes) / kStageBytes);
};

template <class F>
struct Shared {
  alignas(wgmma::kAtomBytes) std::byte ring[F::kStages][F::kStageBytes];
  std::byte q[F::kQBytes];
  std::byte out[F::kWarps][F::kOutBuffers][kWarpBoxBytes];
  PipelineBarriers<F::kStages> ring_barriers;
  PipelineBarriers<1> q_barriers;
  Tile tile;  ///< It is handed over with Q.
};

/// A map of [tokens, heads, width] in which TMA stops at the end of a sequence: it reads zeros past
/// it, and writes nothing. The map starts `rows` tokens early, and has two axes of tokens. One is
/// the sequence's end, and the other counts up to it, so that the axis's bound is the sequence's.
struct RaggedMap {
  CUtensorMap map;
  int rows;

  [[nodiscard]] __device__ int4 at(Span sequence, int token, int head, int box) const {
    return {box * kBoxColumns, head, rows - sequence.count + token,
            sequence.first + sequence.count};
  }
};

struct Arguments {
  RaggedMap q;
  RaggedMap k;
  RaggedMap v;
  RaggedMap o;
  Tiling tiling;
  Logits logits;
};

template <class F>
__device__ __forceinline__ void produce(const Arguments& args, Shared<F>& shared) {
  Pipeline<F::kStages> ring{shared.ring_barriers};
  Pipeline<1> q_slot{shared.q_barriers};
  const auto load_keys = [&](const RaggedMap& from, const Tile& tile, int key) {
    ring.wait_until_empty();
    ring.full().expect(F::kStageBytes);
    unrolled<F::kBoxes>([&](int box) {
      load_box(shared_address(shared.ring[ring.stage]) + box * F::kKeys * wgmma::kSwizzleBytes,
               from.map, from.at(tile.keys, key, tile.head / args.tiling.group, box), ring.full());
    });
    ring.advance(F::kStages);
  };
  const auto hand_over = [&](const Tile& tile) {
    q_slot.wait_until_empty();
    shared.tile = tile;
    q_slot.full().expect(tile.exists() ? F::kQBytes : 0);
    unrolled<F::kBoxes>([&](int box) {
      if (!tile.exists()) return;
      load_box_once(shared_address(shared.q) + box * F::kRows * wgmma::kSwizzleBytes, args.q.map,
                    args.q.at(tile.queries, tile.query, tile.head, box), q_slot.full());
    });
    q_slot.advance(1);
  };

  // V is one block behind K, as the consumers want them.
  TileQueue queue(args.tiling);
  Tile tile = queue.first();
  hand_over(tile);
  if (tile.exists()) load_keys(args.k, tile, args.tiling.keys_of(tile).first);
  while (tile.exists()) {
    const Span keys = args.tiling.keys_of(tile);
    int key = keys.first;
    for (; key + F::kKeys < keys.first + keys.count; key += F::kKeys) {
      load_keys(args.k, tile, key + F::kKeys);
      load_keys(args.v, tile, key);
    }
    const Tile next = queue.next();
    if (next.exists()) load_keys(args.k, next, args.tiling.keys_of(next).first);
    load_keys(args.v, tile, key);
    hand_over(next);
    tile = next;
  }
}

template <class F>
class Consumer {
 public:
  __device__ Consumer(const Arguments& args, Shared<F>& shared, int warp)
      : args_(args),
        shared_(shared),
        warp_(warp),
        ring_{shared.ring_barriers},
        q_slot_{shared.q_barriers},
        writer_{shared_address(shared.out[warp])} {}

  __device__ __forceinline__ void run() {
    if (!take_tile()) return;
    if (group() == F::kGroups - 1) pass_turn();
    const Barrier first_keys = start_scores();
    pass_turn();
    wgmma::wait_for_groups<0>();
    weigh(first_keys);
    round_weights();
    while (true) {
      while (key_ < end_key_) step([&](const Rescaling& rescaling) { rescaling.apply(o_); });
      // The last P V of this tile goes with the first Q K^T of the next.
      const int4 place =
          args_.o.at(tile_.queries, tile_.query + (warp_ * kWarpRows >> args_.tiling.head_bits),
                     tile_.head, 0);
      const Rescaling normalisation = softmax_.normalisation();
      if (!take_tile()) {
        start_output();
        wgmma::wait_for_groups<0>();
        wgmma::pin(o_);
        return store(place, normalisation);
      }
      step([&](const Rescaling&) { store(place, normalisation); });
    }
  }

 private:
  using T = typename F::Element;
  using Rescaling = OnlineSoftmax::Rescaling;
  static constexpr int kStepsInBox = wgmma::kSwizzleBytes / wgmma::kStepBytes;

  [[nodiscard]] __device__ int group() const { return warp_ / 4; }
  [[nodiscard]] __device__ static int lane() { return static_cast<int>(threadIdx.x % kWarpSize); }

  __device__ static NamedBarrier turn_of(int group) { return {1 + group, 2 * wgmma::kThreads}; }
  __device__ void pass_turn() const {
    turn_of(group() + 1 == F::kGroups ? 0 : group() + 1).arrive();
  }

  __device__ static void release(Barrier empty) {
    if (lane() == 0) empty.arrive();
  }

  __device__ __forceinline__ bool take_tile() {
    q_slot_.wait_until_full();
    const Tile& next = shared_.tile;
    tile_ = {{uniform(next.queries.first), uniform(next.queries.count)},
             {0, uniform(next.keys.count)},
             uniform(next.query),
             uniform(next.head)};
    if (!tile_.exists()) return false;
    const Span keys = args_.tiling.keys_of(tile_);
    key_ = keys.first;
    end_key_ = keys.first + keys.count;
    softmax_ = {};
    q_slot_.advance(1);
    return true;
  }

  /// `settle` deals with O once P V is done.
  template <class Settle>
  __device__ __forceinline__ void step(const Settle& settle) {
    const Barrier keys = start_scores();
    const Barrier values = start_output();
    pass_turn();
    wgmma::wait_for_groups<1>();
    const Rescaling rescaling = weigh(keys);
    wgmma::wait_for_groups<0>();
    wgmma::pin(o_);
    release(values);
    round_weights();
    settle(rescaling);
  }

  /// Each of these takes a stage, and returns what releases it.
  __device__ __forceinline__ Barrier start_scores() {
    ring_.wait_until_full();
    const uint64_t k = wgmma::describe(shared_address(shared_.ring[ring_.stage]), 0);
    const uint64_t q = wgmma::describe(
        shared_address(shared_.q) + group() * wgmma::kRows * wgmma::kSwizzleBytes, 0);
    turn_of(group()).sync();
    wgmma::begin_group();
    unrolled<F::kDim / 16>([&](int i) {
      const auto offset = [&](int rows) {
        return (i / kStepsInBox * rows * wgmma::kSwizzleBytes +
                i % kStepsInBox * wgmma::kStepBytes);
      };
      wgmma::multiply<T, false, false>(scores_, wgmma::moved(q, offset(F::kRows)),
                                       wgmma::moved(k, offset(F::kKeys)), i > 0);
    });
    return end_stage();
  }

  __device__ __forceinline__ Barrier start_output() {
    ring_.wait_until_full();
    const uint64_t v =
        wgmma::describe(shared_address(shared_.ring[ring_.stage]), F::kKeys * wgmma::kSwizzleBytes);
    wgmma::begin_group();
    unrolled<F::kKeys / 16>([&](int i) {
      wgmma::multiply<T, false, true>(o_, weights_[i], wgmma::moved(v, i * 2 * wgmma::kAtomBytes),
                                      has_output_ || i > 0);
    });
    has_output_ = true;
    return end_stage();
  }

  __device__ __forceinline__ Barrier end_stage() {
    wgmma::end_group();
    const Barrier empty = ring_.empty();
    ring_.advance(F::kStages);
    return empty;
  }

  __device__ __forceinline__ Rescaling weigh(Barrier keys) {
    wgmma::pin(scores_);
    release(keys);
    // Every thread has read the tile. If one lane did, the loop would lose its uniform registers.
    if (key_ + F::kKeys >= end_key_) q_slot_.empty().arrive();
    args_.logits.cap(scores_);
    args_.tiling.mask(scores_, tile_, warp_ * kWarpRows + lane() / 4, key_);
    key_ += F::kKeys;
    const Rescaling rescaling = softmax_.weigh(scores_, args_.logits.to_log2);
    return rescaling;
  }

  __device__ __forceinline__ void round_weights() {
    unrolled<F::kKeys / 16>([&](int i) { weights_[i] = rounded<T>(scores_, 16 * i); });
    wgmma::pin(weights_);
  }

  __device__ __forceinline__ void store(int4 place, const Rescaling& normalisation) {
    normalisation.apply(o_);
    unrolled<F::kBoxes>([&](int box) {
      place.x = box * kBoxColumns;
      writer_.write(args_.o.map, place, [&](int i) { return rounded<T>(o_, place.x + 16 * i); });
    });
    has_output_ = false;
  }

  const Arguments& args_;
  Shared<F>& shared_;
  int warp_;
  Pipeline<F::kStages> ring_;
  Pipeline<1> q_slot_;
  BoxWriter<F::kOutBuffers> writer_;

  Tile tile_;
  int key_;  ///< The first of the next block.
  int end_key_;
  bool has_output_ = false;
  OnlineSoftmax softmax_;
  float scores_[F::kKeys / 2];
  uint4 weights_[F::kKeys / 16];
  float o_[F::kDim / 2];
};

template <class F>
__global__ void __launch_bounds__(F::kThreads, 1)
    prefill_kernel([[maybe_unused]] const __grid_constant__ Arguments args) {
#if defined(__CUDA_ARCH_FEAT_SM90_ALL) || !defined(__CUDA_ARCH__)
  extern __shared__ __align__(wgmma::kAtomBytes) std::byte block_memory[];
  auto& shared = *reinterpret_cast<Shared<F>*>(block_memory);
  const int warp = warp_in_block();
  if (threadIdx.x < F::kStages) {
    shared.ring_barriers.init(threadIdx.x, 1, F::kWarps);
  } else if (threadIdx.x == kWarpSize) {
    shared.q_barriers.init(0, 1, F::kWarps * kWarpSize);
    for (const RaggedMap* each : {&args.q, &args.k, &args.v, &args.o}) prefetch_map(each->map);
  }
  __syncthreads();
  wait_for_earlier_kernels();
  if (warp >= F::kWarps) {
    wgmma::give_registers<F::kGroups == 2 ? 40 : 32>();
    if (warp == F::kWarps && elect_one()) produce<F>(args, shared);
  } else {
    wgmma::take_registers<F::kGroups == 2 ? 232 : 160>();
    Consumer<F>(args, shared, warp).run();
    wait_for_stores_to_read<0>();
  }
#endif
}

}  // namespace warpgauge::attention::hopper
