#pragma once

// What fills the ring. One thread's instructions for a box take about 100 cycles, so A, B and the
// block scales each have a warp, and a step is one box wherever it can be.

#include "kernels/gemm/hopper/form.cuh"

namespace warpgauge::gemm::hopper {

/// Calls `load(step)` for each when its stage is free. All that can be done before the wait for
/// earlier kernels is done by then.
template <class F, class Load>
__device__ __forceinline__ void for_each_step(const Work& work, Ring<F>& ring, const Load& load) {
  wait_for_earlier_kernels();
#pragma unroll 1
  for (int step = work.first_step; step < work.first_step + work.steps; ++step, ring.advance()) {
    ring.wait_until_empty();
    load(step);
  }
}

/// By one thread.
template <class F, bool kIsA>
__device__ __forceinline__ void load_boxes(const Operands& in, const Work& work, Ring<F>& ring) {
  const CUtensorMap& map = kIsA ? in.a_map : in.b_map;
  const Boxes from = kIsA ? in.a : in.b;
  constexpr bool kIsAcrossK = kIsA ? F::kAAlongM : F::kBAlongN;
  const bool is_shared = ring.rank.pairing == (kIsA ? Pairing::shares_a : Pairing::shares_b);
  const int first = kIsA ? work.row : work.column;
  const int matrix = kIsA ? work.matrix : work.b_matrix;
  int boxes = from.count;
  while (kIsA && boxes > 0 && (boxes - 1) * from.gap >= work.rows) --boxes;
  const auto for_each_box = [&](int first_box, int stride, const auto& load) {
    for_each_step(work, ring, [&](int step) {
      const int k = step * F::kDepth;
      ring.full().expect(boxes * from.bytes);
#pragma unroll 1
      for (int box = first_box; box < boxes; box += stride) {
        const int row = first + box * from.gap;
        load((kIsA ? ring.a() : ring.b()) + box * from.bytes,
             kIsAcrossK ? BoxAt{row, k, matrix} : BoxAt{k, row, matrix});
      }
    });
  };
  if (is_shared) {
    for_each_box(ring.rank.in_pair, 2, [&](uint32_t to, BoxAt at) {
      multicast_box(to, map, at, ring.full(), 0b11 << ring.rank.first_of_pair());
    });
  } else if (from.is_read_once) {
    for_each_box(0, 1, [&](uint32_t to, BoxAt at) { load_box_once(to, map, at, ring.full()); });
  } else {
    for_each_box(0, 1, [&](uint32_t to, BoxAt at) { load_box(to, map, at, ring.full()); });
  }
}

/// By one thread, with the tokens, which are two boxes deep.
template <class F>
__device__ __forceinline__ void load_packed(const Operands& in, const Work& work, Ring<F>& ring) {
  const std::byte* from = in.packed + int64_t{work.row / kTileRows} * in.steps * in.packed_bytes;
  const int size_bytes = in.packed_bytes;
  const int stage_bytes = size_bytes + 2 * in.b.bytes;
  for_each_step(work, ring, [&](int step) {
    ring.full().expect(stage_bytes);
    load_bulk(ring.a(), from + int64_t{step} * size_bytes, size_bytes, ring.full());
    unrolled<2>([&](int half) {
      load_box(ring.b() + half * F::kColumns * kRowBytes, in.b_map,
               BoxAt{(2 * step + half) * F::kDepth / 2, work.column, 0}, ring.full());
    });
  });
}

/// By a whole warp.
template <class F>
__device__ __forceinline__ void load_scales(const Operands& in, const Work& work, Ring<F>& ring) {
  constexpr int kPieces = F::kColumns / 64;
  const int lane = static_cast<int>(threadIdx.x % kWarpSize);
  const auto row_in = [&](const Scales& scales, int matrix, int row) {
    return scales.data + (int64_t{matrix} * scales.rows + min(row, scales.rows - 1)) * in.steps;
  };
  // The boxes of B may lie apart.
  const int box_rows = in.b.bytes / kRowBytes;
  const int apart = 64 * lane < box_rows ? 0 : in.b.gap - box_rows;
  const int first_weight = work.column + 64 * lane + apart;
  const float* weights = row_in(in.weight_scales, work.b_matrix, first_weight / F::kDepth);
  const float* tokens = row_in(in.token_scales, 0, work.row + lane);
  for_each_step(work, ring, [&](int step) {
    unrolled<kTileRows / kWarpSize>([&](int i) {
      if (i * kWarpSize + lane < work.rows)
        copy_word_async(shared_address(&ring.scales().tokens[i * kWarpSize + lane]),
                        tokens + int64_t{i} * kWarpSize * in.steps + step);
    });
    if (lane < kPieces)
      copy_word_async(shared_address(&ring.scales().weights[lane]), weights + step);
    ring.full().arrive_after_copies();
  });
}

}  // namespace warpgauge::gemm::hopper
