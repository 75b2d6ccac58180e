#include "measure/spec/problem.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/numbers.hpp"
#include "core/text.hpp"

namespace warpgauge {
namespace {

std::string bracketed(const Shape& shape) {
  std::vector<std::string> extents;
  for (const int64_t extent : shape) extents.push_back(std::to_string(extent));
  return "[" + join(extents, ", ") + "]";
}

std::optional<std::string> layout_misfit(const Tensor& tensor, Layout layout) {
  if (tensor.is_dense()) return std::nullopt;
  const std::string strides =
      bracketed({tensor.strides.begin(), tensor.strides.begin() + tensor.rank});
  if (layout == Layout::contiguous) return "must be contiguous, and has strides " + strides;
  if (layout == Layout::strided_rows &&
      !(tensor.is_dense(1) && tensor.collapses(0, tensor.rank - 2))) {
    return "must have contiguous rows an equal step apart, and has strides " + strides;
  }
  if (layout == Layout::strided_outer && !tensor.is_dense(tensor.rank - 1)) {
    return "must be contiguous after its first dimension, and has strides " + strides;
  }
  return std::nullopt;
}

/// The memory of a tensor in any Layout: equal stretches of bytes, an equal step apart.
struct Stretches {
  int64_t start;
  int64_t length;
  int64_t count = 1;
  int64_t step = 1;

  explicit Stretches(const Tensor& tensor)
      : start(reinterpret_cast<intptr_t>(tensor.data)), length(tensor.size_bytes()) {
    if (tensor.is_dense()) return;
    const bool by_first = tensor.is_dense(tensor.rank - 1);
    const int64_t stride = by_first ? tensor.strides[0] : tensor.row_stride();
    const int64_t all = by_first ? tensor.extents[0] : tensor.rows();
    length /= all;
    if (stride == 0) return;
    count = all;
    step = std::abs(stride) * size_of(tensor.dtype);
    if (stride < 0) start -= (count - 1) * step;
  }

  [[nodiscard]] int64_t end() const { return start + (count - 1) * step + length; }

  [[nodiscard]] bool meets(int64_t from, int64_t bytes) const {
    const int64_t next = from < start + length ? 0 : (from - start - length) / step + 1;
    return next < count && start + next * step < from + bytes;
  }
};

/// Strided tensors may interleave without touching, as slices of one fused tensor do.
bool overlap(const Tensor& one, const Tensor& other) {
  if (one.count() == 0 || other.count() == 0) return false;
  const Stretches a(one);
  const Stretches b(other);
  if (a.end() <= b.start || b.end() <= a.start) return false;
  const auto a_meets_b = [&](int64_t i) { return b.meets(a.start + i * a.step, a.length); };
  // With equal steps, two stretches that touch have such a pair at the start of one tensor too.
  if (a.step == b.step) return a_meets_b(0) || a.meets(b.start, b.length);
  for (int64_t i = 0; i < a.count; ++i) {
    if (a_meets_b(i)) return true;
  }
  return false;
}

template <class Declared>
void validate_all(const std::vector<Declared>& declared, const std::vector<Tensor>& given,
                  const char* what) {
  if (given.size() != declared.size()) {
    throw usage_error(fmt::format("expected {} {}, not {}", declared.size(), what, given.size()));
  }
  for (size_t i = 0; i < given.size(); ++i) {
    const Declared& wanted = declared[i];
    if (const auto misfit = find_misfit(given[i], wanted.dtype, wanted.shape, wanted.layout)) {
      throw usage_error(wanted.name + " " + *misfit);
    }
  }
}

}  // namespace

int64_t size_in_bytes(DType dtype, const Shape& shape) {
  return checked_mul(element_count(shape), size_of(dtype));
}

std::optional<std::string> find_misfit(const Tensor& tensor, DType dtype, const Shape& shape,
                                       Layout layout) {
  if (tensor.rank < 0 || tensor.rank > kMaxRank) return fmt::format("has rank {}", tensor.rank);
  if (!is_tensor_type(tensor.dtype)) return "has an unknown type";
  if (tensor.dtype != dtype) {
    return fmt::format("must be {}, not {}", to_string(dtype), to_string(tensor.dtype));
  }
  if (tensor.shape() != shape) {
    return fmt::format("must have shape {}, not {}", bracketed(shape), bracketed(tensor.shape()));
  }
  if (tensor.count() == 0) return std::nullopt;
  if (tensor.data == nullptr) return "has no data";
  if (reinterpret_cast<uintptr_t>(tensor.data) % size_of(dtype) != 0) {
    return "is not aligned to the size of its elements";
  }
  return layout_misfit(tensor, layout);
}

Problem& Problem::streaming(double flops) {
  cost = {.flops = flops};
  for (const Input& input : inputs) {
    cost.read_bytes = checked_add(cost.read_bytes, size_in_bytes(input.dtype, input.shape));
  }
  for (const Output& output : outputs) {
    cost.written_bytes = checked_add(cost.written_bytes, size_in_bytes(output.dtype, output.shape));
  }
  return *this;
}

bool Problem::is_overwritten(int input) const {
  return std::ranges::any_of(outputs,
                             [&](const Output& output) { return output.overwrites == input; });
}

bool Problem::works_in_place() const {
  return std::ranges::any_of(outputs, [](const Output& out) { return out.overwrites.has_value(); });
}

bool Problem::has_sparse_pattern() const {
  return std::ranges::any_of(inputs,
                             [](const Input& input) { return input.fill.reduced_width > 0; });
}

int64_t Problem::footprint_bytes() const {
  int64_t total = 0;
  for (const Input& input : inputs)
    total = checked_add(total, size_in_bytes(input.dtype, input.shape));
  for (const Output& output : outputs) {
    if (!output.overwrites) total = checked_add(total, size_in_bytes(output.dtype, output.shape));
  }
  return total;
}

void Problem::validate(const Call& call) const {
  validate_all(inputs, call.inputs, "inputs");
  validate_all(outputs, call.outputs, "outputs");
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& tensor = call.outputs[i];
    const auto overwrites = outputs[i].overwrites;
    if (overwrites && tensor.data != call.inputs.at(*overwrites).data) {
      throw usage_error(outputs[i].name + " is written in place, so it must be that input");
    }
    for (int other = 0; overwrites && other < std::ssize(inputs); ++other) {
      if (other != *overwrites && overlap(tensor, call.inputs[other])) {
        throw usage_error(outputs[i].name + " is written to, so it must not overlap " +
                          inputs[other].name);
      }
    }
    if (tensor.is_dense()) continue;
    // Threads would race for an element that two rows share.
    const bool by_rows = outputs[i].layout == Layout::strided_rows;
    const int64_t step = by_rows ? tensor.row_stride() : tensor.strides[0];
    if (std::abs(step) < (by_rows ? tensor.width() : tensor.count() / tensor.extents[0])) {
      throw usage_error(outputs[i].name + " is written to, so its rows must not overlap");
    }
  }
}

}  // namespace warpgauge
