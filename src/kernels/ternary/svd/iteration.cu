// Subspace iteration. A basis Y is made orthonormal as Y R^-1, where R'R = Y'Y. At the end Z = A'Q,
// and the eigenvectors W of Z'Z give U = Q W and V = Z W / S. A Gram matrix squares the condition
// number, so all that is small is in fp64.

#include "core/numbers.hpp"
#include "gpu/device/launch.cuh"
#include "gpu/device/reduce.cuh"
#include "kernels/ternary/svd/svd.hpp"
#include "measure/inputs/generator.cuh"

namespace warpgauge::ternary {
namespace {

constexpr int kMost = Svd::kMostColumns;
constexpr int kParts = 32;  ///< Blocks that each make a part of a Gram matrix.
constexpr int kSide = kWarpSize;
constexpr dim3 kSquare(kSide, kSide);
/// A direction whose square is this small beside the largest holds only fp32's rounding errors.
constexpr double kNegligible = 1e-13;

struct Square {
  double cells[kMost][kMost + 1];

  __device__ double* operator[](int row) { return cells[row]; }
  __device__ const double* operator[](int row) const { return cells[row]; }
};

struct Small {
  Square parts[kParts];
  Square left;   ///< What a basis is multiplied by.
  Square right;  ///< The same for Z, at the end.
};

/// Calls `action(i, j)` for this thread's places in a matrix.
template <class Action>
__device__ __forceinline__ void for_each_place(int rows, int columns, const Action& action) {
  for (int i = static_cast<int>(threadIdx.y); i < rows; i += kSide) {
    for (int j = static_cast<int>(threadIdx.x); j < columns; j += kSide) action(i, j);
  }
}

__global__ void draw_basis(float* basis, int64_t count, int stride, int columns) {
  wait_for_earlier_kernels();
  for (int64_t i = thread_in_grid(); i < count; i += threads_in_grid())
    basis[i] = i % stride < columns ? near_normal(random_bits(1, i)) : 0;
}

__global__ void __launch_bounds__(kSide* kSide)
    gram_parts(const float* basis, int rows, int stride, int n, Small* small) {
  __shared__ double tile[kSide][kMost];
  wait_for_earlier_kernels();
  double sums[2][2] = {};
  const unsigned start = blockIdx.x * kSide;
  for (int64_t first = start; first < rows; first += int64_t{kParts} * kSide) {
    for_each_place(kSide, stride, [&](int i, int j) {
      tile[i][j] = first + i < rows ? basis[(first + i) * stride + j] : 0;
    });
    __syncthreads();
#pragma unroll
    for (int quarter = 0; quarter < 4; ++quarter) {
      const unsigned i = threadIdx.y + quarter / 2 * kSide;
      const unsigned j = threadIdx.x + quarter % 2 * kSide;
      if (i >= static_cast<unsigned>(n) || j >= static_cast<unsigned>(n)) continue;
      for (const auto& row : tile) sums[quarter / 2][quarter % 2] += row[i] * row[j];
    }
    __syncthreads();
  }
  for_each_place(n, n, [&](int i, int j) {
    small->parts[blockIdx.x][i][j] =
        i < kSide ? (j < kSide ? sums[0][0] : sums[0][1]) : (j < kSide ? sums[1][0] : sums[1][1]);
  });
}

/// A Gram matrix, and the identity, to which all that is done to its rows is done too.
struct Pair {
  Square gram;
  Square steps;
  double largest;

  __device__ static Pair& load(const Small& small, int n) {
    extern __shared__ double memory[];
    Pair& pair = *reinterpret_cast<Pair*>(memory);
    wait_for_earlier_kernels();
    for_each_place(n + n % 2, n + n % 2, [&](int i, int j) {
      double total = 0;
      if (i < n && j < n) {
#pragma unroll
        for (const Square& part : small.parts) total += part[i][j];
      }
      pair.gram[i][j] = total;
      pair.steps[i][j] = i == j ? 1 : 0;
    });
    __syncthreads();
    if (threadIdx.y == 0) {
      double largest = 0;
      for (int i = static_cast<int>(threadIdx.x); i < n; i += kSide)
        largest = fmax(largest, pair.gram[i][i]);
      largest = reduce_lanes(largest, kSide, [](double a, double b) { return fmax(a, b); });
      if (threadIdx.x == 0) pair.largest = largest;
    }
    __syncthreads();
    return pair;
  }

  [[nodiscard]] __device__ bool has_direction(int i) const {
    return gram[i][i] > kNegligible * largest;
  }

  [[nodiscard]] __device__ double inverse_root(int i) const {
    return has_direction(i) ? rsqrt(gram[i][i]) : 0;
  }
};

/// Elimination turns the Gram matrix into D L', and the identity into the inverse of L.
__global__ void __launch_bounds__(kSide* kSide) invert_factor(Small* small, int n) {
  Pair& pair = Pair::load(*small, n);
  for (int pivot = 0; pivot + 1 < n; ++pivot) {
    for_each_place(n - pivot - 1, n, [&](int below, int j) {
      const int i = pivot + 1 + below;
      Square& side = j > pivot ? pair.gram : pair.steps;
      const double term = pair.gram[i][pivot] * side[pivot][j];
      const double reduced = side[i][j] - term * __drcp_rn(pair.gram[pivot][pivot]);
      if (pair.has_direction(pivot)) side[i][j] = reduced;
    });
    __syncthreads();
  }
  for_each_place(
      n, n, [&](int i, int j) { small->left[j][i] = pair.steps[i][j] * pair.inverse_root(i); });
}

struct Rotation {
  int p;
  int q;
  double cosine;
  double sine;

  __device__ void turn(double& x, double& y) const {
    const double old = x;
    x = cosine * x - sine * y;
    y = sine * old + cosine * y;
  }
};

/// Pair `i` of a round of a tournament among `even` players, and the rotation that parts them.
__device__ Rotation rotation_of(const Pair& pair, int even, int round, int i) {
  const auto wrapped = [&](int player) { return player < even - 1 ? player : player - even + 1; };
  const int p = i == 0 ? even - 1 : wrapped(round + i);
  const int q = wrapped(round + even - 1 - i);
  const double off = pair.gram[p][q];
  const double scale = pair.gram[p][p] * pair.gram[q][q];
  if (off * off <= 1e-18 * scale || fabs(off) <= 1e-3 * kNegligible * pair.largest)
    return {p, q, 1, 0};
  const double half_gap = (pair.gram[q][q] - pair.gram[p][p]) / 2;
  // From the sine and cosine of twice the angle, since fp64 is slow to divide.
  const double inverse_radius = copysign(rsqrt(half_gap * half_gap + off * off), half_gap);
  const double cosine_squared = (1 + half_gap * inverse_radius) / 2;
  const double secant = rsqrt(cosine_squared);
  return {p, q, cosine_squared * secant, off * inverse_radius / 2 * secant};
}

/// A round's rotations touch different rows, so a thread does a 2 x 2 block.
__device__ __forceinline__ void apply(const Rotation* rotations, int count, Pair& pair) {
  for_each_place(count, count, [&](int i, int j) {
    const Rotation down = rotations[i];
    const Rotation across = rotations[j];
    const auto cell = [&](Square& square, int corner) -> double& {
      return square[corner / 2 == 0 ? down.p : down.q][corner % 2 == 0 ? across.p : across.q];
    };
    double gram[4];
    double steps[4];
    unrolled<4>([&](int corner) {
      gram[corner] = cell(pair.gram, corner);
      steps[corner] = cell(pair.steps, corner);
    });
    unrolled<2>([&](int column) {
      down.turn(gram[column], gram[column + 2]);
      down.turn(steps[column], steps[column + 2]);
    });
    across.turn(gram[0], gram[1]);
    across.turn(gram[2], gram[3]);
    unrolled<4>([&](int corner) {
      cell(pair.gram, corner) = gram[corner];
      cell(pair.steps, corner) = steps[corner];
    });
  });
}

/// Jacobi's method.
__global__ void __launch_bounds__(kSide* kSide)
    diagonalise(Small* small, int n, int rank, float* s) {
  constexpr int kMostSweeps = 30;
  __shared__ Rotation rotations[kMost / 2];
  Pair& pair = Pair::load(*small, n);
  const int even = n + n % 2;
  bool has_turned = true;
  for (int sweep = 0; sweep < kMostSweeps && has_turned; ++sweep) {
    has_turned = false;
    for (int round = 0; round < even - 1; ++round) {
      const bool leads = threadIdx.y == 0 && threadIdx.x < static_cast<unsigned>(even / 2);
      if (leads)
        rotations[threadIdx.x] = rotation_of(pair, even, round, static_cast<int>(threadIdx.x));
      if (__syncthreads_or(static_cast<int>(leads && rotations[threadIdx.x].sine != 0)) == 0)
        continue;
      has_turned = true;
      apply(rotations, even / 2, pair);
      __syncthreads();
    }
  }
  for_each_place(n, n, [&](int i, int j) {
    const double own = pair.gram[i][i];
    int place = 0;
    for (int other = 0; other < n; ++other)
      place +=
          pair.gram[other][other] > own || (pair.gram[other][other] == own && other < i) ? 1 : 0;
    small->left[j][place] = pair.steps[i][j];
    small->right[j][place] = pair.steps[i][j] * pair.inverse_root(i);
    if (j == 0 && place < rank) s[place] = static_cast<float>(own * pair.inverse_root(i));
  });
}

/// A basis times the first `columns` of `by`. The rest of each row of the result is 0.
__global__ void transform(const float* basis, int rows, int stride, int n, const Square* by,
                          int columns, float* result, int result_stride) {
  wait_for_earlier_kernels();
  const int64_t i = thread_in_grid();
  const int64_t row = i / result_stride;
  const auto column = static_cast<int>(i - row * result_stride);
  if (row >= rows) return;
  double total = 0;
  if (column < columns) {
#pragma unroll 8
    for (int j = 0; j < n; ++j) total += basis[row * stride + j] * (*by)[j][column];
  }
  result[i] = static_cast<float>(total);
}

void iterate(const Svd& svd, Tier tier, const Call& call) {
  const int stride = svd.stride();
  const int n = svd.columns;
  auto* small = static_cast<Small*>(call.context.workspace);
  auto* raw = reinterpret_cast<float*>(small + 1);
  float* basis = raw + int64_t{svd.longer()} * stride;
  const Grid one_block{1, kSquare, 1, sizeof(Pair)};
  const auto multiply_and_square = [&](bool transposed) {
    multiply(svd, tier, transposed, basis, raw, call);
    launch(gram_parts, {kParts, kSquare}, call.context, raw, transposed ? svd.width : svd.rows,
           stride, n, small);
  };
  const auto apply = [&](const float* from, int rows, const Square* by, int columns, float* to,
                         int to_stride) {
    constexpr int kThreads = 256;
    launch(transform, {ceil_div(int64_t{rows} * to_stride, kThreads), kThreads}, call.context, from,
           rows, stride, n, by, columns, to, to_stride);
  };
  const int64_t count = int64_t{svd.width} * stride;
  launch(draw_basis, striding_grid(count), call.context, basis, count, stride, n);
  for (int half = 0; half <= 2 * svd.steps; ++half) {
    multiply_and_square(half % 2 == 1);
    launch(invert_factor, one_block, call.context, small, n);
    apply(raw, half % 2 == 1 ? svd.width : svd.rows, &small->left, n, basis, stride);
  }
  multiply_and_square(true);
  launch(diagonalise, one_block, call.context, small, n, svd.rank, call.outputs[1].as<float>());
  apply(basis, svd.rows, &small->left, svd.rank, call.outputs[0].as<float>(), svd.rank);
  apply(raw, svd.width, &small->right, svd.rank, call.outputs[2].as<float>(), svd.rank);
}

}  // namespace

Kernel subspace_iteration(const Svd& svd, Tier tier) {
  return {[=](const Call& call) {
            if (current_gpu().capability < 80)
              throw unsupported_error("its small matrices need the shared memory of sm_80");
            iterate(svd, tier, call);
          },
          int64_t{sizeof(Small)} + 2 * size_in_bytes(DType::fp32, {svd.longer(), svd.stride()})};
}

}  // namespace warpgauge::ternary
