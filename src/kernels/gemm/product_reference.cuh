#pragma once

// The reference for work that is a matrix product. It checks every element of the result.

#include "core/numbers.hpp"
#include "measure/check/reference.cuh"

namespace warpgauge::gemm {

struct Extents {
  int64_t batch;
  int64_t m;
  int64_t n;
  int64_t k;
};

/// One element of the product.
struct Dot {
  double sum = 0;
  float squares = 0;  ///< Of its terms.

  /// The size of the terms, against which errors count where they cancel.
  [[nodiscard]] WG_HOST_DEVICE double scale() const { return sqrtf(squares); }
};

constexpr int kReferenceSide = 16;
constexpr int kReferenceDots = 4;
constexpr int kReferenceTile = kReferenceSide * kReferenceDots;

/// The rows that one matrix of the batch has.
template <class Terms>
WG_HOST_DEVICE int64_t rows_in(const Terms& terms, const Extents& size, int64_t batch) {
  if constexpr (requires { terms.rows(batch); }) {
    return terms.rows(batch);
  } else {
    return size.m;
  }
}

/// Drawing a value costs far more than multiplying it, so a block shares what it draws.
template <class Terms>
__global__ void __launch_bounds__(kReferenceSide* kReferenceSide)
    product_reference_kernel(const __grid_constant__ CheckIo check, Extents size, Terms terms) {
  __shared__ double values[2][kReferenceSide][kReferenceTile];
  __shared__ float squares[2][kReferenceSide][kReferenceTile];
  const Io io(check);
  const int64_t across = (size.n - 1) / kReferenceTile + 1;
  const int64_t down = (size.m - 1) / kReferenceTile + 1;
  const int64_t batch = blockIdx.x / across / down;
  const int64_t top = blockIdx.x / across % down * kReferenceTile;
  const int64_t left = blockIdx.x % across * kReferenceTile;
  const int64_t rows = rows_in(terms, size, batch);
  if (top >= rows) return;
  const auto row = [](int r) { return threadIdx.y + r * kReferenceSide; };
  const auto column = [](int c) { return threadIdx.x + c * kReferenceSide; };
  const auto for_each_dot = [](const auto& action) {
#pragma unroll
    for (int i = 0; i < kReferenceDots * kReferenceDots; ++i)
      action(i / kReferenceDots, i % kReferenceDots);
  };

  Dot dots[kReferenceDots][kReferenceDots];
  for (int64_t first = 0; first < size.k; first += kReferenceSide) {
    const int64_t l = first + threadIdx.y;
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < kReferenceTile; i += kReferenceSide) {
      const double a = l < size.k && top + i < rows ? terms.a(io, batch, top + i, l) : 0;
      const double b = l < size.k && left + i < size.n ? terms.b(io, batch, l, left + i) : 0;
      values[0][threadIdx.y][i] = a;
      values[1][threadIdx.y][i] = b;
      squares[0][threadIdx.y][i] = static_cast<float>(a * a);
      squares[1][threadIdx.y][i] = static_cast<float>(b * b);
    }
    __syncthreads();
    for (int step = 0; step < kReferenceSide; ++step) {
      for_each_dot([&](int r, int c) {
        dots[r][c].sum += values[0][step][row(r)] * values[1][step][column(c)];
        dots[r][c].squares += squares[0][step][row(r)] * squares[1][step][column(c)];
      });
    }
    __syncthreads();
  }
  for_each_dot([&](int r, int c) {
    if (top + row(r) < rows && left + column(c) < size.n)
      terms.judge(io, (batch * size.m + top + row(r)) * size.n + left + column(c), dots[r][c]);
  });
}

/// `terms` has a(io, batch, i, l) and b(io, batch, l, j), and judge(io, index, dot), which says
/// what it expects of the output. If it has rows(batch), only so many rows of each matrix count.
template <class Terms>
Reference product_reference(const Extents& size, const Terms& terms) {
  const auto on_device = [=](const CheckIo& io, cudaStream_t stream) {
    const int64_t tiles =
        size.batch * ceil_div(size.m, kReferenceTile) * ceil_div(size.n, kReferenceTile);
    launch_in_order(product_reference_kernel<Terms>, {tiles, dim3(kReferenceSide, kReferenceSide)},
                    stream, io, size, terms);
  };
  const auto on_host = [=](const CheckIo& check) {
    const Io io(check);
    for (int64_t index = 0; index < size.batch * size.m * size.n; ++index) {
      const int64_t batch = index / size.n / size.m;
      if (index / size.n % size.m >= rows_in(terms, size, batch)) continue;
      Dot dot;
      for (int64_t l = 0; l < size.k; ++l) {
        const double term =
            terms.a(io, batch, index / size.n % size.m, l) * terms.b(io, batch, l, index % size.n);
        dot.sum += term;
        dot.squares += static_cast<float>(term * term);
      }
      terms.judge(io, index, dot);
    }
  };
  return {on_device, on_host};
}

}  // namespace warpgauge::gemm
