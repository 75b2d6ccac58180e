// embedding(ids, table) and index_select(x, dim, ids). The case's shape is that of the result.

#include "kernels/op/engine/tiles.cuh"
#include "kernels/op/indices.cuh"
#include "measure/check/reference.cuh"

namespace warpgauge::op {
namespace {

/// A table of [outer, vocab, width] gives a result of [outer, count, width].
struct Lookup {
  int64_t outer;
  int64_t count;
  int64_t width;
  int64_t vocab;
  int table_input;  ///< The other input is the ids.
};

Lookup embedding_lookup(const Params& params) {
  const Shape& shape = row_shape(params);
  return {1, row_count(shape), shape.back(), table_rows(params, "vocab", row_count(shape)), 1};
}

Lookup select_lookup(const Params& params) {
  const Shape& shape = row_shape(params);
  const int dim = dimension_in(params, shape.size());
  return {extent_of(shape, 0, dim), shape[dim], extent_of(shape, dim + 1, shape.size()),
          table_rows(params, "vocab", shape[dim]), 0};
}

Problem gather_problem(const Params& params, const Lookup& lookup, std::vector<Input> inputs) {
  const DType dtype = params.dtype();
  const auto reference = [lookup] WG_HOST_DEVICE(const Io& io, const Team& team, int64_t row) {
    const auto id = static_cast<int64_t>(io.in(1 - lookup.table_input, row % lookup.count));
    const int64_t from = (row / lookup.count * lookup.vocab + id) * lookup.width;
    for (int64_t i = team.first(); i < lookup.width; i += team.step()) {
      io.expect(0, row * lookup.width + i, io.in(lookup.table_input, from + i));
    }
  };
  inputs[lookup.table_input].shared = true;
  const Shape touched{lookup.outer, std::min(lookup.count, lookup.vocab), lookup.width};
  return {.inputs = std::move(inputs),
          .outputs = {{"y", dtype, params.shape()}},
          .reference = row_reference(lookup.outer * lookup.count, lookup.width, reference),
          .cost = {checked_add(size_in_bytes(dtype, touched),
                               size_in_bytes(DType::int64, {lookup.count})),
                   size_in_bytes(dtype, params.shape())}};
}

Problem embedding_problem(const Params& params) {
  const Lookup lookup = embedding_lookup(params);
  return gather_problem(
      params, lookup,
      {{"ids", DType::int64, without_width(params.shape()), distinct_below(lookup.vocab)},
       {"table", params.dtype(), {lookup.vocab, lookup.width}, {}, Layout::strided_rows}});
}

Problem index_select_problem(const Params& params) {
  const Lookup lookup = select_lookup(params);
  Shape table = params.shape();
  const int dim = dimension_in(params, table.size());
  table[dim] = lookup.vocab;
  return gather_problem(
      params, lookup,
      {{"x", params.dtype(), table, {}, dim == 0 ? Layout::strided_outer : Layout::contiguous},
       {"ids", DType::int64, {lookup.count}, distinct_below(lookup.vocab)}});
}

template <class T, bool kHasOuter>
struct Gather {
  using Element = T;
  using Deep = void;

  Indices indices;
  Rows<const T> table;
  Rows<T> y;
  Divisor count;

  template <class At>
  struct Found {
    typename At::Chunk chunk;
    int64_t id;
  };

  [[nodiscard]] Access access() const { return with_shifted(access_to(y), table); }
  [[nodiscard]] __device__ const T* anchor(int64_t row) const { return y[row]; }

  template <class At>
  [[nodiscard]] __device__ Found<At> load(At at) const {
    const auto [outer, place] =
        kHasOuter ? count.divide(at.row) : decltype(count.divide(at.row)){0, at.row};
    const int64_t id = indices.checked(at.read(indices.ids + place));
    return {at.load_shifted(table[outer * indices.limit + or_first(id)]), id};
  }

  template <class At>
  __device__ void store(At at, const Found<At>& found) const {
    at.stores = at.stores && found.id != Indices::kBad;
    at.store(y[at.row], found.chunk);
    (void)indices.accept(found.id);
  }
};

template <class T, bool kHasOuter>
void launch_gather(const Lookup& lookup, const Call& call) {
  const Tensor& table = call.inputs[lookup.table_input];
  const Gather<T, kHasOuter> gather{
      {call.inputs[1 - lookup.table_input].as<const int64_t>(), lookup.vocab,
       call.context.bad_index},
      {table.as<const T>(), table.is_dense() ? lookup.width : table.strides[0]},
      {call.outputs[0].as<T>(), lookup.width},
      Divisor(lookup.count)};
  launch_tiles(gather, lookup.outer * lookup.count, lookup.width, call.context);
}

Kernel gather_kernel(const Lookup& lookup) {
  return {[lookup](const Call& call) {
    with_type_of_size(call.outputs[0].dtype, [&]<class T>(T) {
      lookup.outer == 1 ? launch_gather<T, false>(lookup, call)
                        : launch_gather<T, true>(lookup, call);
    });
  }};
}

const Registration kEmbedding = register_operator({
    .name = "embedding",
    .summary = "table[ids]; the shape is the result's",
    .bytes_formula = "2 n s + 8 for each id",
    .flops_formula = "0",
    .problem = embedding_problem,
    .kernel = [](const Params& params) { return gather_kernel(embedding_lookup(params)); },
    .shapes = {.adapt = [](const Shape& shape) { return with_table(shape, row_count(shape)); },
               .by_model = {embedding_rows}},
    .parameters = {{"vocab", kReferenceVocabulary, "rows of the table"}},
});

const Registration kIndexSelect = register_operator({
    .name = "index_select",
    .summary = "the slices of x at ids along a dimension; the shape is the result's",
    .bytes_formula = "2 n s + 8 for each id",
    .flops_formula = "0",
    .problem = index_select_problem,
    .kernel = [](const Params& params) { return gather_kernel(select_lookup(params)); },
    .shapes = {.adapt = [](const Shape& shape) { return with_table(shape, shape.front()); },
               .by_model = {embedding_rows}},
    .parameters = {{"vocab", kReferenceVocabulary, "the extent of x in that dimension"},
                   {"dim", int64_t{0}, "that is indexed"}},
});

}  // namespace
}  // namespace warpgauge::op
