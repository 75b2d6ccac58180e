// sort(x), ascending, and topk(x, k), descending: values and indices over the last dimension. NaN
// of either sign is greatest, and equal values may come in any order.

#include "kernels/op/operator.hpp"
#include "kernels/op/order.cuh"
#include "kernels/op/select/sorting.hpp"
#include "measure/check/reference.cuh"

namespace warpgauge::op {
namespace {

/// Ties leave the indices open, so it checks what makes any answer right: the values are in order,
/// each index points at its value, and the indices are those of the first elements, each once.
struct SortReference {
  Sorting sorting;

  [[nodiscard]] WG_HOST_DEVICE bool precedes(double a, double b) const {
    return sorting.descending ? is_below(b, a) : is_below(a, b);
  }

  /// Two sets of columns whose marks have the same sum are the same set, but for a chance of 2^-20.
  WG_HOST_DEVICE static double mark(double column) {
    return static_cast<double>(scramble(static_cast<uint64_t>(column) + 1) >> 44U) - 0x1p19;
  }

  /// The last value may have more ties in the row than were kept, so its indices are compared with
  /// their neighbours instead.
  WG_HOST_DEVICE static bool is_repeated(const Io& io, int64_t i, int64_t end) {
    constexpr int64_t kNeighbours = 1024;
    for (int64_t other = i + 1; other < end && other <= i + kNeighbours; ++other) {
      if (io.out(1, other) == io.out(1, i)) return true;
    }
    return false;
  }

  WG_HOST_DEVICE void operator()(const Io& io, const Team& team, int64_t row) const {
    const int64_t start = row * sorting.kept;
    const int64_t end = start + sorting.kept;
    const auto is_certain = [&, last = io.out(0, end - 1)](double value) {
      return sorting.kept == sorting.width || precedes(value, last);
    };
    double marks = 0;
    for (int64_t i = start + team.first(); i < end; i += team.step()) {
      const double value = io.out(0, i);
      const double column = io.out(1, i);
      if (column < 0 || column >= static_cast<double>(sorting.width) ||
          (!is_certain(value) && is_repeated(io, i, end))) {
        io.reject(1, i);
        continue;
      }
      io.expect(0, i, io.in(0, row * sorting.width + static_cast<int64_t>(column)));
      if (i > start && precedes(value, io.out(0, i - 1))) io.reject(0, i);
      if (is_certain(value)) marks += mark(column);
    }
    for (int64_t column = team.first(); column < sorting.width; column += team.step()) {
      if (is_certain(io.in(0, row * sorting.width + column)))
        marks -= mark(static_cast<double>(column));
    }
    if (team.sum(marks) != 0 && team.leads()) io.reject(1, end - 1);
  }
};

Sorting sorting_of(const Params& params) {
  const Shape& shape = row_shape(params);
  const bool is_topk = params.find("k") != nullptr;
  return {params.dtype(), row_count(shape), shape.back(),
          is_topk ? integer_within(params, "k", 0, shape.back()) : shape.back(), is_topk};
}

Problem sorting_problem(const Params& params) {
  const Sorting sorting = sorting_of(params);
  const Shape result = with_width(params.shape(), sorting.kept);
  const Fill values{.reduced_width = sorting.width};
  return Problem{.inputs = {{"x", sorting.dtype, params.shape(), values, Layout::strided_rows}},
                 .outputs = {{"values", sorting.dtype, result}, {"indices", DType::int64, result}},
                 .reference = row_reference(sorting.kept > 0 ? sorting.rows : 0, sorting.width,
                                            SortReference{sorting})}
      .streaming(0);
}

Kernel sorting_kernel(const Params& params) {
  const Sorting sorting = sorting_of(params);
  const auto with = [&](void (*method)(const Sorting&, const Call&), int64_t workspace_bytes = 0) {
    return Kernel{[=](const Call& call) { method(sorting, call); }, workspace_bytes};
  };
  if (sorting.rows == 0 || sorting.kept == 0) return {[](const Call&) {}};
  // A network sorts a narrow row in less time than selection takes to start.
  constexpr int64_t kNarrowestSelection = 513;
  if (sorting.descending && sorting.width >= kNarrowestSelection &&
      sorting.kept <= std::min(kMostSelected, sorting.width / 8)) {
    return with(select_largest, selection_workspace_bytes(sorting));
  }
  if (sorting.width <= kWidestWarpSort) return with(sort_in_warps);
  if (sorting.width <= kWidestBlockSort) return with(sort_in_blocks);
  return with(sort_on_device, device_sort_workspace_bytes(sorting));
}

constexpr int64_t kUsualK = 50;

const Registration kSort = register_operator({
    .name = "sort",
    .summary = "each row in ascending order, with its indices",
    .bytes_formula = "(2 s + 8) n",
    .flops_formula = "0",
    .problem = sorting_problem,
    .kernel = sorting_kernel,
    .shapes = {.by_model = {logits}},
    .display = {.is_ranked_by_ceiling = false},
});

const Registration kTopk = register_operator({
    .name = "topk",
    .summary = "the k largest of each row in descending order, with their indices",
    .bytes_formula = "n s + (s + 8) k n / w",
    .flops_formula = "0",
    .problem = sorting_problem,
    .kernel = sorting_kernel,
    .shapes = {.widths = {kReferenceVocabulary},
               .adapt =
                   [](const Shape& shape) {
                     return Params{{"shape", shape},
                                   {"k", std::min(kUsualK, (shape.back() + 3) / 4)}};
                   },
               .by_model = {logits}},
    .parameters = {{"k", kUsualK, "how many"}},
    .display = {.is_ranked_by_ceiling = false},
});

}  // namespace
}  // namespace warpgauge::op
