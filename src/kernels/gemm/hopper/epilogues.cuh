#pragma once

// Where a warp's 16 rows of a tile go. An epilogue has:
//
//   finish(work, values)  Takes a whole tile.
//   send(piece), flush()  Send what it has kept of that: one of kPieces, or all that is left.

#include "kernels/gemm/hopper/multiply.cuh"

namespace warpgauge::gemm::hopper {

/// Keeps a tile in registers, rounded, and sends it a box at a time while the tensor cores work on
/// the next.
template <class F, int kColumns = F::kColumns>
class BoxedOutput {
 public:
  static constexpr int kPieces = (kColumns + kBoxColumns - 1) / kBoxColumns;

  __device__ BoxedOutput(const CUtensorMap& map, Shared<F>& shared, int warp)
      : map_(map), writer_{shared_address(shared.out[warp])}, warp_(warp) {}

  __device__ __forceinline__ void finish(const Work& work, const float (&values)[kColumns / 2]) {
    unrolled<kColumns / 16>([&](int i) { kept_[i] = rounded<typename F::Out>(values, 16 * i); });
    at_ = {work.column, work.row + warp_ * kWarpRows, work.matrix};
    rows_ = work.rows - warp_ * kWarpRows;
  }

  __device__ __forceinline__ void send(int piece) {
    // The last box may overlap the one before.
    const int first = min(piece * kBoxColumns, kColumns - kBoxColumns);
    if (rows_ > 0)
      writer_.write(map_, BoxAt{at_.column + first, at_.row, at_.matrix},
                    [&](int i) { return kept_[first / 16 + i]; });
  }

  __device__ __forceinline__ void flush() {
    unrolled<kPieces>([&](int piece) { send(piece); });
    rows_ = 0;
  }

 private:
  const CUtensorMap& map_;
  BoxWriter<2> writer_;
  int warp_;
  int rows_ = 0;  ///< That are kept.
  BoxAt at_{};
  uint4 kept_[kColumns / 16];
};

/// Of C = alpha A B + beta C.
struct Matrix {
  CUtensorMap map;
  void* data;
  int m;
  int n;
  float alpha;
  float beta;

  [[nodiscard]] __device__ bool holds(int row, int column) const { return row < m && column < n; }

  [[nodiscard]] __device__ int64_t index_of(int matrix, int row, int column) const {
    return (int64_t{matrix} * m + row) * n + column;
  }
};

template <class F>
class MatrixOutput : public BoxedOutput<F> {
 public:
  using Arguments = Matrix;

  __device__ MatrixOutput(const Matrix& c, Shared<F>& shared, int warp)
      : BoxedOutput<F>(c.map, shared, warp),
        c_(c),
        row_(warp * kWarpRows + static_cast<int>(threadIdx.x % kWarpSize / 4)) {}

  __device__ __forceinline__ void finish(const Work& work, Accumulators<F>& values) {
    if (F::kMath != Math::scaled && c_.alpha != 1)
      unrolled<F::kColumns / 2>([&](int i) { values[i] *= c_.alpha; });
    if (F::kMath != Math::scaled && c_.beta != 0) add_old(work, values);
    BoxedOutput<F>::finish(work, values);
  }

 private:
  using Out = typename F::Out;

  __device__ static int column_of(const Work& work, int i) {
    return work.column + 8 * i + static_cast<int>(threadIdx.x % 4 * 2);
  }

  __device__ __forceinline__ void add_old(const Work& work, Accumulators<F>& values) const {
    unrolled<2>([&](int lower) {
      const int row = work.row + row_ + 8 * lower;
      const Out* old =
          static_cast<const Out*>(c_.data) + c_.index_of(work.matrix, row, column_of(work, 0));
      unrolled<F::kColumns / 8>([&](int i) {
        Pack<Out, 2> pair{};
        if (c_.holds(row, column_of(work, i))) pair = load_pack<2>(old + 8 * i);
        unrolled<2>([&](int e) { values[4 * i + 2 * lower + e] += c_.beta * pair[e]; });
      });
    });
  }

  const Matrix& c_;
  int row_;
};

/// For 4-bit weights, whose tiles are of C^T. There is little to store, so it goes straight from
/// the registers.
template <class F>
class TransposedOutput {
 public:
  using Arguments = Matrix;
  static constexpr int kPieces = 1;

  __device__ TransposedOutput(const Matrix& c, Shared<F>& /*shared*/, int warp)
      : c_(c), warp_(warp) {}

  __device__ __forceinline__ void finish(const Work& work, const Accumulators<F>& values) const {
    store(work.row, work.column, c_.m, values);
  }

  __device__ void send(int /*piece*/) const {}
  __device__ void flush() const {}

 protected:
  /// Lanes with neighbouring rows trade, so that one has both upper rows and the other both lower.
  __device__ __forceinline__ void store(int first_column, int first_token, int end_token,
                                        const Accumulators<F>& values) const {
    using Out = typename F::Out;
    const int lane = static_cast<int>(threadIdx.x % kWarpSize);
    const int token = first_token + lane % 4 * 2;
    const bool is_odd = lane / 4 % 2 == 1;
    const int column = first_column + warp_ * kWarpRows + lane / 4 + (is_odd ? 7 : 0);
    const int64_t width = c_.n;
    const int tokens = column < c_.n ? end_token - token : 0;
    Out* pair = static_cast<Out*>(c_.data) + c_.index_of(0, token, column);
    unrolled<F::kColumns / 8>([&](int i) {
      const auto rows = make_pack<Out, 4>([&](int e) { return values[4 * i + e]; });
      const uint32_t other = __shfl_xor_sync(~0U, is_odd ? rows.words[0] : rows.words[1], 4);
      const uint32_t left = is_odd ? other : rows.words[0];
      const uint32_t right = is_odd ? rows.words[1] : other;
      store_if(8 * i < tokens, pair, __byte_perm(left, right, 0x5410));
      store_if(8 * i + 1 < tokens, pair + width, __byte_perm(left, right, 0x7632));
      pair += 8 * width;
      asm volatile("" : "+l"(pair));  // Or all these addresses are kept through the mainloop.
    });
  }

  const Matrix& c_;
  int warp_;
};

}  // namespace warpgauge::gemm::hopper
