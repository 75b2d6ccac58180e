// One reference serves prefill and decode. They differ only in where a sequence's rows lie.

#include "kernels/attention/reference.hpp"

#include "core/numbers.hpp"
#include "measure/check/reference.cuh"

namespace warpgauge::attention {
namespace {

/// The inputs of both benchmarks, in order.
constexpr int kQ = 0;
constexpr int kK = 1;
constexpr int kV = 2;
constexpr int kQueryOffsets = 3;
constexpr int kKeyOffsets = 4;
constexpr int kPageTable = 3;
constexpr int kLengths = 4;

constexpr double kMasked = -std::numeric_limits<double>::infinity();

struct Span {
  int64_t first;
  int64_t end;

  [[nodiscard]] constexpr int64_t size() const { return end - first; }
  [[nodiscard]] constexpr bool holds(int64_t i) const { return i >= first && i < end; }
};

/// What one KV head of one sequence works on. A row is a query and a head of the group.
struct Slice {
  int64_t sequence;
  int64_t kv_head;
  Span queries;
  Span keys;
};

/// One element of the result, before it is divided by the row's sum.
struct Weighted {
  double sum = 0;
  float squares = 0;  ///< Of its terms.
};

struct Terms : Attention {
  Reach reach;
  DType kv_dtype;
  int64_t most_queries;  ///< In one sequence.
  int64_t query_limit;
  int64_t key_limit;
  int64_t page_size = 0;  ///< 0 without pages.
  int64_t table_width = 0;
  int64_t pages = 0;
  double k_scale = 1;
  double v_scale = 1;

  /// A faulty kernel may have written over an offset, a length or a page number.
  WG_HOST_DEVICE static int64_t bounded(double value, int64_t least, int64_t most) {
    return std::min(std::max(static_cast<int64_t>(value), least), most);
  }

  [[nodiscard]] WG_HOST_DEVICE Slice slice(const Io& io, int64_t index) const {
    const int64_t i = index / kv_heads;
    if (page_size > 0)
      return {i, index % kv_heads, {i, i + 1}, {0, bounded(io.in(kLengths, i), 0, key_limit)}};
    const auto span = [&](int input, int64_t limit) {
      const int64_t first = bounded(io.in(input, i), 0, limit);
      return Span{first, bounded(io.in(input, i + 1), first, limit)};
    };
    return {i, index % kv_heads, span(kQueryOffsets, query_limit), span(kKeyOffsets, key_limit)};
  }

  [[nodiscard]] WG_HOST_DEVICE int64_t rows(const Slice& slice) const {
    return slice.queries.size() * group();
  }

  /// Its keys, counted from the start of the sequence.
  [[nodiscard]] WG_HOST_DEVICE Span seen_by(const Slice& slice, int64_t row) const {
    const int64_t position = row / group() + slice.keys.size() - slice.queries.size();
    const int64_t first = std::max<int64_t>(0, position - reach.behind);
    return {first, std::max(first, std::min(slice.keys.size(), position + reach.ahead + 1))};
  }

  /// Where a row starts in q and in o.
  [[nodiscard]] WG_HOST_DEVICE int64_t row_start(const Slice& slice, int64_t row) const {
    const int64_t head = slice.kv_head * group() + row % group();
    return ((slice.queries.first + row / group()) * heads + head) * head_dim;
  }

  /// Where a key starts in k and in v.
  [[nodiscard]] WG_HOST_DEVICE int64_t key_start(const Io& io, const Slice& slice,
                                                 int64_t key) const {
    int64_t token = slice.keys.first + key;
    if (page_size > 0) {
      const double page = io.in(kPageTable, slice.sequence * table_width + key / page_size);
      token = bounded(page, 0, pages - 1) * page_size + key % page_size;
    }
    return (token * kv_heads + slice.kv_head) * head_dim;
  }

  [[nodiscard]] WG_HOST_DEVICE double read(const Io& io, int input, int64_t i) const {
    return read_element(io.packed<void>(input), input == kQ ? dtype : kv_dtype, i);
  }

  [[nodiscard]] WG_HOST_DEVICE double logit(double dot) const {
    const double scaled = dot * k_scale * scale;
    return softcap > 0 ? softcap * tanh(scaled / softcap) : scaled;
  }

  /// `total` is the sum of the row's weights, of which the largest is 1. A weight below the
  /// smallest normal number of the type is rounded as coarsely as that number is.
  __attribute__((noinline)) WG_HOST_DEVICE void judge(const Io& io, int64_t index, Weighted element,
                                                      double total, int64_t keys) const {
    const double factor = keys > 0 ? v_scale / total : 0;
    const double coarse = ldexp(sqrt(static_cast<double>(keys)), format_of(dtype).min_exponent);
    io.expect(0, index, element.sum * factor,
              fmax(sqrt(static_cast<double>(element.squares)), coarse) * factor);
  }
};

void check_row_on_host(const Io& io, const Terms& terms, const Slice& slice, int64_t row) {
  const int64_t start = terms.row_start(slice, row);
  const Span seen = terms.seen_by(slice, row);
  std::vector<double> logits;
  double largest = kMasked;
  for (int64_t key = seen.first; key < seen.end; ++key) {
    const int64_t at = terms.key_start(io, slice, key);
    double dot = 0;
    for (int64_t i = 0; i < terms.head_dim; ++i)
      dot += terms.read(io, kQ, start + i) * terms.read(io, kK, at + i);
    largest = fmax(largest, logits.emplace_back(terms.logit(dot)));
  }
  std::vector<Weighted> elements(terms.head_dim);
  double total = 0;
  for (int64_t key = seen.first; key < seen.end; ++key) {
    const int64_t at = terms.key_start(io, slice, key);
    const double weight = exp(logits[key - seen.first] - largest);
    total += weight;
    for (int64_t i = 0; i < terms.head_dim; ++i) {
      const double term = weight * terms.read(io, kV, at + i);
      elements[i].sum += term;
      elements[i].squares += static_cast<float>(term * term);
    }
  }
  for (int64_t i = 0; i < terms.head_dim; ++i)
    terms.judge(io, start + i, elements[i], total, seen.size());
}

// On the GPU a block has kTile rows and kColumns columns of the result, and takes kTile keys at a
// time with an online softmax. Thread (x, y) has the kEach rows from kEach y, and every kSide-th
// key and column from x.
constexpr int kSide = 16;
constexpr int kEach = 4;
constexpr int kTile = kSide * kEach;
constexpr int kColumnsEach = 8;
constexpr int kColumns = kSide * kColumnsEach;

/// kSide steps of a product. The odd widths spread a column over the banks.
struct Staged {
  double left[kSide][kTile + 1];
  double right[kSide][kColumns + 1];
  float left_squares[kSide][kTile + 1];
  float right_squares[kSide][kColumns + 1];
  int64_t row_starts[kTile];  ///< -1 past the last, here and below.
  int64_t key_starts[kTile];
};

template <int kCount, class Action>
__device__ __forceinline__ void for_each_in_rows(const Action& action) {
#pragma unroll
  for (int i = 0; i < kEach * kCount; ++i) action(i / kCount, i % kCount);
}

/// Over the threads that share a row.
template <class Combine>
__device__ double across_row(double value, const Combine& combine) {
  for (int lanes = 1; lanes < kSide; lanes *= 2)
    value = combine(value, __shfl_xor_sync(~0U, value, lanes));
  return value;
}

__device__ int thread_in_block() { return static_cast<int>(threadIdx.y * kSide + threadIdx.x); }

/// Elements from `first` of the tile's queries and keys.
__device__ void stage_factors(const Io& io, const Terms& terms, Staged& staged, int64_t first) {
  const int line = thread_in_block() / kEach;
  const int64_t row = staged.row_starts[line];
  const int64_t key = staged.key_starts[line];
#pragma unroll 1
  for (int i = 0; i < kEach; ++i) {
    const int step = thread_in_block() % kEach * kEach + i;
    const int64_t at = first + step;
    staged.left[step][line] = row >= 0 && at < terms.head_dim ? terms.read(io, kQ, row + at) : 0;
    staged.right[step][line] = key >= 0 && at < terms.head_dim ? terms.read(io, kK, key + at) : 0;
  }
}

/// The block's columns of kSide values, from the tile's key `first`.
__device__ void stage_values(const Io& io, const Terms& terms, Staged& staged, int first,
                             int64_t left) {
  const int64_t key = staged.key_starts[first + threadIdx.y];
#pragma unroll 1
  for (unsigned i = threadIdx.x * kColumnsEach; i < (threadIdx.x + 1) * kColumnsEach; ++i) {
    const int64_t at = left + i;
    const double value = key >= 0 && at < terms.head_dim ? terms.read(io, kV, key + at) : 0;
    staged.right[threadIdx.y][i] = value;
    staged.right_squares[threadIdx.y][i] = static_cast<float>(value * value);
  }
}

/// A thread's share of the block's work, with the running softmax of its rows.
struct Share {
  const Io& io;
  const Terms& terms;
  Staged& staged;
  /// kSide, or 0 in a warp that has no rows and only loads, as most do in a decode.
  int steps;
  int x = thread_in_block() % kSide;
  int first_row = thread_in_block() / kSide * kEach;
  double weights[kEach][kEach] = {};  ///< Of the tile's keys. They start as dot products.
  double largest[kEach] = {kMasked, kMasked, kMasked, kMasked};
  double total[kEach] = {};  ///< Of this thread's keys.
  Weighted elements[kEach][kColumnsEach];

  /// The place in the tile of its key or column `c`.
  [[nodiscard]] __device__ int place(int c) const { return x + c * kSide; }

  __device__ __forceinline__ void multiply_keys() {
    for_each_in_rows<kEach>([&](int r, int c) { weights[r][c] = 0; });
    for (int64_t first = 0; first < terms.head_dim; first += kSide) {
      stage_factors(io, terms, staged, first);
      __syncthreads();
#pragma unroll 2
      for (int step = 0; step < steps; ++step) {
        for_each_in_rows<kEach>([&](int r, int c) {
          weights[r][c] += staged.left[step][first_row + r] * staged.right[step][place(c)];
        });
      }
      __syncthreads();
    }
  }

  /// Row `r` sees `seen`, and the tile starts at `first_key`.
  __device__ __forceinline__ void weigh(int r, Span seen, int64_t first_key) {
    double most = largest[r];
#pragma unroll
    for (int c = 0; c < kEach; ++c) {
      weights[r][c] = seen.holds(first_key + place(c)) ? terms.logit(weights[r][c]) : kMasked;
      most = fmax(most, weights[r][c]);
    }
    most = across_row(most, [](double a, double b) { return fmax(a, b); });
    const double base = std::isinf(most) ? 0 : most;
    const double shrink = exp(largest[r] - base);
    largest[r] = most;
    total[r] *= shrink;
#pragma unroll
    for (double& weight : weights[r]) total[r] += weight = exp(weight - base);
#pragma unroll
    for (Weighted& element : elements[r]) {
      element.sum *= shrink;
      element.squares *= static_cast<float>(shrink * shrink);
    }
  }

  /// The block's columns start at `left`.
  __device__ __forceinline__ void add_values(int64_t left) {
#pragma unroll
    for (int part = 0; part < kEach; ++part) {
#pragma unroll
      for (int r = 0; r < kEach; ++r) {
        const double weight = weights[r][part];
        staged.left[x][first_row + r] = weight;
        staged.left_squares[x][first_row + r] = static_cast<float>(weight * weight);
      }
      stage_values(io, terms, staged, part * kSide, left);
      __syncthreads();
#pragma unroll 1
      for (int step = 0; step < steps; ++step) {
        for_each_in_rows<kColumnsEach>([&](int r, int c) {
          const int row = first_row + r;
          elements[r][c].sum += staged.left[step][row] * staged.right[step][place(c)];
          elements[r][c].squares +=
              staged.left_squares[step][row] * staged.right_squares[step][place(c)];
        });
      }
      __syncthreads();
    }
  }

  __device__ __forceinline__ void judge(const Slice& slice, Span rows, int64_t left) {
#pragma unroll
    for (int r = 0; r < kEach; ++r) {
      const double sum = across_row(total[r], [](double a, double b) { return a + b; });
      const int64_t row = rows.first + first_row + r;
      const int64_t start = terms.row_start(slice, row);
      const int64_t keys = terms.seen_by(slice, row).size();
#pragma unroll
      for (int c = 0; c < kColumnsEach; ++c) {
        if (rows.holds(row) && left + place(c) < terms.head_dim)
          terms.judge(io, start + left + place(c), elements[r][c], sum, keys);
      }
    }
  }
};

__global__ void __launch_bounds__(kSide* kSide)
    attention_reference_kernel(const __grid_constant__ CheckIo check,
                               const __grid_constant__ Terms terms, int64_t down, int64_t across) {
  __shared__ Staged staged;
  const Io io(check);
  const Slice slice = terms.slice(io, blockIdx.x / across / down);
  const int64_t top = blockIdx.x / across % down * kTile;
  const int64_t left = blockIdx.x % across * kColumns;
  const Span rows{top, std::min(top + kTile, terms.rows(slice))};
  if (rows.size() <= 0) return;
  const int thread = thread_in_block();
  if (thread < kTile)
    staged.row_starts[thread] = thread < rows.size() ? terms.row_start(slice, top + thread) : -1;

  const int first_of_warp = thread / kWarpSize * (kWarpSize / kSide) * kEach;
  Share share{io, terms, staged, first_of_warp < rows.size() ? kSide : 0};
  const int64_t end = terms.seen_by(slice, rows.end - 1).end;
  for (int64_t first = terms.seen_by(slice, top).first; first < end; first += kTile) {
    const int64_t key = first + thread;
    if (thread < kTile)
      staged.key_starts[thread] = key < end ? terms.key_start(io, slice, key) : -1;
    __syncthreads();
    share.multiply_keys();
    if (share.steps > 0) {
#pragma unroll
      for (int r = 0; r < kEach; ++r)
        share.weigh(r, terms.seen_by(slice, top + share.first_row + r), first);
    }
    share.add_values(left);
  }
  share.judge(slice, rows, left);
}

Reference reference_of(const Terms& terms) {
  const int64_t slices = terms.batch * terms.kv_heads;
  const auto on_device = [=](const CheckIo& io, cudaStream_t stream) {
    const int64_t down = ceil_div(terms.most_queries * terms.group(), kTile);
    const int64_t across = ceil_div(terms.head_dim, kColumns);
    launch_in_order(attention_reference_kernel, {slices * down * across, dim3(kSide, kSide)},
                    stream, io, terms, down, across);
  };
  const auto on_host = [=](const CheckIo& check) {
    const Io io(check);
    for (int64_t index = 0; index < slices; ++index) {
      const Slice slice = terms.slice(io, index);
      for (int64_t row = 0; row < terms.rows(slice); ++row)
        check_row_on_host(io, terms, slice, row);
    }
  };
  return {on_device, on_host};
}

}  // namespace

Reference reference_for(const PrefillCase& prefill) {
  return reference_of({prefill, reach_of(prefill, prefill.is_causal), prefill.dtype,
                       prefill.queries.longest, prefill.total_queries, prefill.total_keys});
}

Reference reference_for(const DecodeCase& decode) {
  return reference_of({decode, reach_of(decode, true), decode.cache_dtype, 1, decode.batch,
                       decode.keys.longest, decode.page_size, decode.table_width, decode.pages,
                       decode.k_scale, decode.v_scale});
}

}  // namespace warpgauge::attention
