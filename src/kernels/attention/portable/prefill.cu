// Prefill for cards without wgmma. Each consumer warp has 16 rows of a tile, and reads every key.

#include "gpu/device/launch.cuh"
#include "kernels/attention/dispatch.cuh"
#include "kernels/attention/kernels.hpp"
#include "kernels/attention/portable/warp.cuh"
#include "kernels/attention/tiles.cuh"

namespace warpgauge::attention {
namespace {

using namespace portable;

constexpr int kKeys = 64;

struct Tokens {
  std::byte* data;
  int64_t token_bytes;

  template <int kDim>
  [[nodiscard]] __device__ std::byte* head(int token, int head) const {
    return data + token * token_bytes + int64_t{head} * 2 * kDim;
  }
};

struct Arguments {
  Tokens q;
  Tokens k;
  Tokens v;
  Tokens o;
  Tiling tiling;
  Logits logits;
  unsigned stages;
};

template <int kDim>
using KeyRing = Ring<SharedRows<2 * kDim>, kKeys, 2 * kDim>;

template <int kDim>
__device__ __forceinline__ void produce(const Arguments& args, const Tile& tile,
                                        KeyRing<kDim>& ring, int producer) {
  const Span keys = args.tiling.keys_of(tile);
  const int kv_head = tile.head / args.tiling.group;
  for (int done = 0; done < keys.count; done += kKeys) {
    ring.fill(producer, [&](int i) {
      if (done + i >= keys.count) return KeyAndValue{};
      const int token = tile.keys.first + keys.first + done + i;
      return KeyAndValue{args.k.head<kDim>(token, kv_head), args.v.head<kDim>(token, kv_head)};
    });
  }
}

template <class T, int kDim>
__device__ __forceinline__ void consume(const Arguments& args, const Tile& tile,
                                        KeyRing<kDim>& ring, int warp) {
  constexpr int kAtOnce = kDim == 64    ? kKeys
                          : kDim == 128 ? 32
                                        : 16;  // As many scores as there are registers for.
  const int row = warp * kWarpRows + lane() / 4;
  const auto row_in = [&](const Tokens& tokens, int lower) -> T* {
    const int query = tile.query + ((row + 8 * lower) >> args.tiling.head_bits);
    const int head = tile.head + (row + 8 * lower) % (1 << args.tiling.head_bits);
    if (query >= tile.queries.count) return nullptr;
    return reinterpret_cast<T*>(tokens.head<kDim>(tile.queries.first + query, head));
  };
  WarpAttention<T, T, kDim> rows(row_in(args.q, 0), row_in(args.q, 1), args.logits);
  const Span keys = args.tiling.keys_of(tile);
  for (int done = 0; done < keys.count; done += kKeys, ring.release()) {
    ring.wait_until_full();
#pragma unroll 1
    for (int i = 0; i < kKeys; i += kAtOnce) {
      rows.template attend<kAtOnce>(ring.keys().from(i), ring.values().from(i), [&](auto& scores) {
        args.tiling.mask(scores, tile, row, keys.first + done + i);
      });
    }
  }
  rows.softmax.normalisation().apply(rows.o);
  T* const outputs[2] = {row_in(args.o, 0), row_in(args.o, 1)};
  unrolled<kDim / 4>([&](int pair) {
    T* output = outputs[pair % 2];
    store_pack(output + rows.column_of(2 * pair),
               make_pack<T, 2>([&](int e) { return rows.o[2 * pair + e]; }), output != nullptr);
  });
}

template <class T, int kDim>
__global__ void __launch_bounds__(kThreads, kDim == 256 ? 1 : 2)
    portable_prefill_kernel([[maybe_unused]] const __grid_constant__ Arguments args) {
#if __CUDA_ARCH__ >= 800 || !defined(__CUDA_ARCH__)
  extern __shared__ __align__(1024) std::byte stages[];
  __shared__ PipelineBarriers<kMostStages> barriers;
  __shared__ Tile next;
  if (threadIdx.x < kMostStages)
    barriers.init(threadIdx.x, kProducers * kWarpSize, kConsumerThreads);
  KeyRing<kDim> ring{{barriers}, shared_address(stages), args.stages};
  const int warp = warp_in_block();
  wait_for_earlier_kernels();
  TileQueue queue(args.tiling);
  const bool takes_tiles = threadIdx.x == kThreads - 1;
  if (takes_tiles) next = queue.first();
  while (true) {
    __syncthreads();
    const Tile tile = next;
    __syncthreads();
    if (!tile.exists()) return;
    if (warp < kConsumers) {
      consume<T, kDim>(args, tile, ring, warp);
    } else {
      produce<kDim>(args, tile, ring, warp - kConsumers);
      if (takes_tiles) next = queue.next();
    }
  }
#endif
}

/// As many as leave room for a second block on the SM, but three where they fit at all.
int stages_for(int stage_bytes) {
  const int room_bytes = current_gpu().shared_bytes;
  const int beside_another = (room_bytes / 2 - kOtherSharedBytes) / stage_bytes;
  return beside_another > 1 ? std::min(beside_another, kMostStages)
                            : std::min((room_bytes - kOtherSharedBytes) / stage_bytes, 3);
}

}  // namespace

void launch_portable_prefill(const Prefill& prefill, const Call& call) {
  const auto tokens = [](const Tensor& tensor) {
    return Tokens{tensor.as<std::byte>(), outer_bytes(tensor)};
  };
  const TiledLaunch tiles =
      start_tiles(prefill, call, kConsumers * kWarpRows, 2 * current_gpu().sms);
  with_type_and_width(prefill, [&]<class T, int kDim>() {
    const int stages = stages_for(KeyRing<kDim>::kStageBytes);
    launch(portable_prefill_kernel<T, kDim>,
           {tiles.blocks, kThreads, 1, stages * KeyRing<kDim>::kStageBytes}, call.context,
           Arguments{tokens(call.inputs[0]), tokens(call.inputs[1]), tokens(call.inputs[2]),
                     tokens(call.outputs[0]), tiles.tiling,
                     Logits::of(prefill.scale, prefill.softcap), static_cast<unsigned>(stages)});
  });
}

}  // namespace warpgauge::attention
