// ternary/search: exact top-k by cosine.

#include "kernels/ternary/search/search.hpp"

#include "kernels/ternary/search/cosine.cuh"
#include "measure/ceilings.hpp"
#include "measure/check/reference.cuh"
#include "measure/timing/in_turn.hpp"

namespace warpgauge::ternary {
namespace {

const Parameter kData =
    choice_of("data", "the vectors; dense is fp32", {"dense", "fp16", "packed"});
constexpr int kMostWidth = 4096;
/// Of a cosine. It covers fp32 sums, also on tensor cores, which truncate them.
constexpr double kCosineError = 0x1p-16;

Search search_of(const Params& params) {
  const Shape& shape = matrix_shape(params, "that of the corpus, ROWSxWIDTH", kPackedVector);
  if (shape[1] > kMostWidth) throw usage_error("a vector has at most 4,096 elements");
  if (params.integer("k") > shape[0]) throw usage_error("k is more than the rows of the corpus");
  return {chosen_in<Vectors>(params, kData), static_cast<int>(shape[0]), static_cast<int>(shape[1]),
          static_cast<int>(params.integer("queries")), static_cast<int>(params.integer("k"))};
}

/// Rows that tie may come in any order, so it checks what makes a list right.
Reference search_reference(const Search& search) {
  const auto listed_rows_have_their_scores = [=] WG_HOST_DEVICE(const Io& io, int64_t i) {
    const double row = io.out(1, i);
    if (row < 0 || row >= search.rows) return io.reject(1, i);
    io.expect(0, i,
              cosine<double>(search, io.packed<void>(0), static_cast<int64_t>(row),
                             io.packed<void>(1), i / search.k),
              1);
    for (int64_t before = i - i % search.k; before < i; ++before) {
      if (io.out(1, before) == row) io.reject(1, i);
      if (io.out(0, before) < io.out(0, i)) io.reject(0, i);
    }
  };
  const auto no_other_row_is_better = [=] WG_HOST_DEVICE(const Io& io, int64_t i) {
    const int64_t row = i / search.queries;
    const int64_t query = i % search.queries;
    const int64_t last = (query + 1) * search.k - 1;
    if (cosine<double>(search, io.packed<void>(0), row, io.packed<void>(1), query) <=
        io.out(0, last) + kCosineError)
      return;
    for (int64_t place = query * search.k; place <= last; ++place) {
      if (io.out(1, place) == static_cast<double>(row)) return;
    }
    io.reject(1, last, static_cast<double>(row));
  };
  return in_turn(
      {element_reference(int64_t{search.queries} * search.k, listed_rows_have_their_scores),
       element_reference(int64_t{search.rows} * search.queries, no_other_row_is_better)});
}

Problem search_problem(const Params& params) {
  const Search search = search_of(params);
  const auto vectors = [&](const char* name, int64_t count) {
    if (search.data == Vectors::packed) return packed_input(name, count, search.width);
    return Input{
        name, search.data == Vectors::fp16 ? DType::fp16 : DType::fp32, {count, search.width}};
  };
  const Shape lists{search.queries, search.k};
  Problem problem{
      .inputs = {vectors("corpus", search.rows), vectors("queries", search.queries)},
      .outputs = {{"scores", DType::fp32, lists, {.roundings = 1, .loss = kCosineError}},
                  {"indices", DType::int32, lists}},
      .reference = search_reference(search)};
  problem.streaming(2.0 * search.rows * search.width * search.queries);
  problem.cost.is_integer = search.data == Vectors::packed;
  problem.cost.unit =
      std::string(kTensorPrefix) + to_string(problem.cost.is_integer        ? DType::int8
                                             : search.data == Vectors::fp16 ? DType::fp16
                                                                            : DType::tf32);
  // The naive tier would take seconds for a graph of such calls.
  problem.is_long_running = problem.cost.flops > 0x1p34;
  return problem;
}

Kernel search_kernel(const Params& params, Tier tier) {
  return tier == Tier::naive ? naive_search(search_of(params))
                             : fused_search(search_of(params), tier);
}

std::vector<Params> cases_of(SizeClass size_class) {
  const auto of = [](const Shape& shape, int64_t queries, int64_t k = 10) {
    return Params{{"shape", shape}, {"queries", queries}, {"k", k}};
  };
  const Shape corpus{1 << 20, 384};
  switch (size_class) {
    case SizeClass::quick: return {of(corpus, 1), of({1 << 16, 384}, 128)};
    case SizeClass::reference:
      return {of(corpus, 1), of(corpus, 8), of(corpus, 128), of({1 << 16, 384}, 1000)};
    case SizeClass::small:
      return {of({1, 64}, 1, 1),        of({32, 64}, 3, 32),     of({1001, 192}, 9),
              of({100'003, 64}, 1, 32), of({2001, 4096}, 70, 5), of({517, 128}, 1000, 32),
              of({40'001, 64}, 300, 7), of({300'007, 64}, 5, 32)};
    case SizeClass::large: return {of({12'000'000, 384}, 1), of(corpus, 1000)};
    default: return {};
  }
}

const Registration kSearch({
    .name = "ternary/search",
    .summary = "exact top-k rows by cosine; the shape is that of the corpus, ROWSxWIDTH",
    .bytes_formula = "the corpus + the queries + 8 queries k",
    .flops_formula = "2 rows width queries",
    .parameters = {kData,
                   {.name = "queries",
                    .initial = int64_t{1},
                    .help = "from 1 to 4,096",
                    .range = IntegerRange{1, 4096}},
                   {.name = "k",
                    .initial = int64_t{10},
                    .help = "rows to find, from 1 to 32",
                    .range = IntegerRange{1, Search::kMostK}}},
    .sizes = {[](SizeClass size_class, DType) { return with_each(kData, cases_of(size_class)); }},
    .problem = search_problem,
    .native = tiers(search_kernel),
    .display = {.is_ranked_by_ceiling = false},
});

}  // namespace
}  // namespace warpgauge::ternary
