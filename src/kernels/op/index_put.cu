// index_put(x, ids, values): x[ids] = values, or += with accumulate, in place. The case's shape is
// that of the values. Where ids repeat and do not accumulate, an element may come from any of them.

#include "kernels/op/engine/tiles.cuh"
#include "kernels/op/indices.cuh"
#include "measure/check/reference.cuh"

namespace warpgauge::op {
namespace {

struct IndexPutReference {
  int64_t count;
  int64_t width;
  int64_t vocab;
  bool accumulates;

  WG_HOST_DEVICE void operator()(const Io& io, const Team& team, int64_t row) const {
    // The ids are a permutation that starts again after `vocab` of them.
    const int64_t first_place = Permutation(io.generator(1).key, vocab).place_of(row);
    for (int64_t column = team.first(); column < width; column += team.step()) {
      const int64_t i = row * width + column;
      double expected = io.in(0, i);
      double squares = expected * expected;
      for (int64_t place = first_place; place < count; place += vocab) {
        const double value = io.in(2, place * width + column);
        expected = accumulates ? expected + value : value;
        squares += value * value;
        if (!accumulates && value == io.out(0, i)) break;
      }
      io.expect(0, i, expected, first_place + vocab < count ? 2 * sqrt(squares) : 0);
    }
  }
};

Problem index_put_problem(const Params& params) {
  const DType dtype = params.dtype();
  const Shape& shape = row_shape(params);
  const int64_t count = shape.front();
  const int64_t width = extent_of(shape, 1, shape.size());
  const int64_t vocab = table_rows(params, "vocab", count);
  const bool accumulates = params.flag("accumulate");
  Shape table = shape;
  table.front() = vocab;
  const int64_t touched_bytes = size_in_bytes(dtype, {std::min(count, vocab), width});
  const int64_t given_bytes =
      checked_add(size_in_bytes(dtype, shape), size_in_bytes(DType::int64, {count}));
  // The peers round after each term, and their errors add up like a random walk.
  const double terms = accumulates && count > 0 ? static_cast<double>(ceil_div(count, vocab)) : 0;
  const auto roundings = static_cast<int>(std::min(terms, 4 * std::sqrt(terms)));
  return {
      .inputs = {{"x", dtype, table, {}, Layout::strided_outer, true},
                 {"ids", DType::int64, {count}, distinct_below(vocab)},
                 {"values", dtype, shape, {}, Layout::strided_outer}},
      .outputs = {{"x", dtype, table, {.roundings = roundings}, 0, Layout::strided_outer}},
      .reference = row_reference(vocab, width, IndexPutReference{count, width, vocab, accumulates}),
      .cost = {checked_add(given_bytes, accumulates ? touched_bytes : 0), touched_bytes,
               flops(shape, accumulates ? 1 : 0)}};
}

template <class T>
struct Scatter {
  using Element = T;

  Indices indices;
  Rows<const T> values;
  Rows<T> x;

  template <class At>
  struct Found {
    typename At::Chunk chunk;
    int64_t id;
  };

  [[nodiscard]] Access access() const { return with_shifted(access_to(x), values); }
  [[nodiscard]] __device__ const T* anchor(int64_t row) const {
    return x[or_first(indices.checked<true>(indices.ids[row]))];
  }

  template <class At>
  [[nodiscard]] __device__ Found<At> load(At at) const {
    return {at.load_shifted(values[at.row]), indices.checked<true>(at.read(indices.ids + at.row))};
  }

  template <class At>
  __device__ void store(At at, const Found<At>& found) const {
    at.stores = at.stores && found.id != Indices::kBad;
    at.store(x[found.id], found.chunk);
    (void)indices.accept(found.id);
  }
};

/// The places of each id, as a linked list. Atomic additions would round after every term.
struct Lists {
  static constexpr int64_t kEnd = -1;

  int64_t* first;  ///< By id.
  int64_t* next;   ///< By place.
};

template <bool kClears>
__global__ void link_kernel(const Indices indices, int64_t count, const Lists lists) {
  wait_for_earlier_kernels();
  for (int64_t place = thread_in_grid(); place < count; place += threads_in_grid()) {
    const int64_t id = indices.checked<true>(indices.ids[place]);
    if (!indices.accept(id)) continue;
    if constexpr (kClears) {
      lists.first[id] = Lists::kEnd;
    } else {
      lists.next[place] = static_cast<int64_t>(
          atomicExch(reinterpret_cast<unsigned long long*>(lists.first + id), place));
    }
  }
}

/// The first place of each list adds up the whole list.
template <class T>
struct ScatterAdd : Scatter<T> {
  Lists lists;

  template <class At>
  __device__ void store(At at, const typename Scatter<T>::template Found<At>& found) const {
    if (!at.stores || found.id == Indices::kBad) return;
    const auto before = at.load(this->x[found.id]);
    int64_t place = lists.next[at.row];
    if (lists.first[found.id] != at.row) return;
    float totals[At::kCount];
    unrolled<At::kCount>([&](int i) { totals[i] = before[i] + found.chunk[i]; });
    for (; place != Lists::kEnd; place = lists.next[place]) {
      const auto more = at.load_shifted(this->values[place]);
      unrolled<At::kCount>([&](int i) { totals[i] += more[i]; });
    }
    at.store_each(this->x[found.id], [&](int i) { return totals[i]; });
  }
};

template <class T>
Scatter<T> scatter_of(const Call& call) {
  const Tensor& x = call.outputs[0];
  const Tensor& values = call.inputs[2];
  return {{call.inputs[1].as<const int64_t>(), x.extents[0], call.context.bad_index},
          {values.as<const T>(), values.outer_stride(0)},
          {x.as<T>(), x.outer_stride(0)}};
}

Kernel index_put_kernel(const Params& params) {
  const int64_t count = params.shape().front();
  const int64_t width = extent_of(params.shape(), 1, params.shape().size());
  const auto put = [=](const Call& call) {
    with_type_of_size(call.outputs[0].dtype, [&]<class T>(T) {
      launch_tiles(scatter_of<T>(call), count, width, call.context);
    });
  };
  const auto add = [=](const Call& call) {
    auto* words = static_cast<int64_t*>(call.context.workspace);
    with_float_type(call.outputs[0].dtype, [&]<class T>(T) {
      const ScatterAdd<T> op{scatter_of<T>(call), {words + count, words}};
      launch(link_kernel<true>, striding_grid(count), call.context, op.indices, count, op.lists);
      launch(link_kernel<false>, striding_grid(count), call.context, op.indices, count, op.lists);
      launch_tiles(op, count, width, call.context);
    });
  };
  if (!params.flag("accumulate")) return {put};
  return {add, size_in_bytes(DType::int64, {checked_add(count, params.integer("vocab"))})};
}

const Registration kIndexPut = register_operator({
    .name = "index_put",
    .summary = "x[ids] = values, in place; the shape is that of the values",
    .bytes_formula = "2 n s + 8 for each id; n s more with accumulate",
    .flops_formula = "n with accumulate",
    .problem = index_put_problem,
    .kernel = index_put_kernel,
    .shapes = {.adapt = [](const Shape& shape) { return with_table(shape, shape.front()); },
               .by_model = {embedding_rows}},
    .parameters = {{"vocab", kReferenceVocabulary, "rows of x"},
                   {"accumulate", false, "add to the rows of x"}},
});

}  // namespace
}  // namespace warpgauge::op
