#include "kernels/gemm/product.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/ceiling_rows.hpp"
#include "core/error.hpp"
#include "core/format.hpp"
#include "core/text.hpp"

namespace warpgauge::gemm {
namespace {

constexpr const char* kAuto = "auto";
constexpr std::array kAccumulatorNames{"fp16", "fp32", "fp64", "int32", "promoted", "fast"};

/// The first is the usual one.
std::vector<std::string> accumulators_for(DType dtype) {
  switch (dtype) {
    case DType::fp16: return {"fp32", "fp16"};
    case DType::fp64: return {"fp64"};
    case DType::fp8: return {"promoted", "fast"};
    default: return {is_floating(dtype) ? "fp32" : "int32"};
  }
}

std::vector<std::string> cores_for(DType dtype) {
  if (dtype == DType::fp32) return {"cuda"};
  const bool has_both = dtype == DType::fp64 || dtype == DType::fp16 || dtype == DType::int8;
  return has_both ? std::vector<std::string>{"tensor", "cuda"} : std::vector<std::string>{"tensor"};
}

void require_one_of(const Params& params, const std::string& name,
                    const std::vector<std::string>& valid, const std::string& advice = "") {
  if (std::ranges::find(valid, params.text(name)) != valid.end()) return;
  throw usage_error(fmt::format("{} takes {}={}, not {}{}", to_string(params.dtype()), name,
                                join(valid, " or "), params.text(name), advice));
}

double scalar_of(const Params& params, const std::string& name) {
  // With larger ones, sums of integers could leave 32 bits.
  constexpr double kLargestWhole = 16;
  const double value = params.real(name);
  if (!std::isfinite(value)) throw usage_error(name + " must be finite");
  // With larger ones, C or the scalar itself could leave the type's range.
  const double largest = params.dtype() == DType::fp16 ? 1e3 : 1e15;
  if (is_floating(params.dtype()) && std::abs(value) > largest) {
    throw usage_error(
        fmt::format("with {}, {} must be within ±{:g}", to_string(params.dtype()), name, largest));
  }
  if (!is_floating(params.dtype()) &&
      (value != std::trunc(value) || std::abs(value) > kLargestWhole)) {
    throw usage_error(fmt::format("with {}, {} must be a whole number from -{} to {}",
                                  to_string(params.dtype()), name, kLargestWhole, kLargestWhole));
  }
  return value;
}

}  // namespace

DType Product::c_dtype() const {
  if (dtype == DType::fp8) return DType::bf16;
  return is_floating(dtype) ? stored_as(dtype) : DType::int32;
}

std::string Product::layout() const {
  return {a_is_transposed ? 't' : 'n', b_is_transposed ? 't' : 'n'};
}

std::string Product::unit() const {
  if (on_cuda_cores) return is_floating(dtype) ? to_string(accumulator) : to_string(dtype);
  const DType multiplied = dtype == DType::fp32_via_fp16 ? DType::fp16 : dtype;
  return std::string(kTensorPrefix) + to_string(multiplied) +
         (accumulator == AccumulatorType::fp16 ? "_acc16" : "");
}

void Product::require_alignment(const std::string& who, int input_bytes, int output_bytes) const {
  const auto require = [&](const char* matrix, const char* name, int64_t width, int64_t bits_each,
                           int64_t bytes) {
    const int64_t multiple = std::max<int64_t>(1, 8 * bytes / bits_each);
    if (width % multiple == 0) return;
    throw unsupported_error(
        fmt::format("{} needs rows of {} that are multiples of {} bytes: {} = {} is not a multiple "
                    "of {}",
                    who, matrix, bytes, name, width, multiple));
  };
  require("A", a_is_transposed ? "M" : "K", a_width(), bits(), input_bytes);
  require("B", b_is_transposed ? "K" : "N", b_width(), bits(), input_bytes);
  require("C", "N", n, 8 * size_of(c_dtype()), output_bytes);
}

std::string to_string(AccumulatorType accumulator) {
  return kAccumulatorNames.at(static_cast<size_t>(accumulator));
}

std::array<int64_t, 3> three_extents(const Params& params, const std::string& form) {
  const Shape& shape = params.shape();
  if (shape.size() != 3 || std::ranges::find(shape, 0) != shape.end())
    throw usage_error("the shape is " + form + ", each at least 1");
  return {shape[0], shape[1], shape[2]};
}

std::vector<Parameter> product_parameters() {
  constexpr int64_t kMostBatch = 65'535;
  std::vector<std::string> choices{kAuto};
  choices.insert(choices.end(), kAccumulatorNames.begin(), kAccumulatorNames.end());
  return {
      {.name = "accumulate",
       .initial = std::string(kAuto),
       .help = "the type of the accumulator; for fp8, promoted or fast",
       .choices = choices},
      {.name = "cores",
       .initial = std::string(kAuto),
       .help = "tensor cores, or CUDA cores alone",
       .choices = {kAuto, "tensor", "cuda"}},
      {.name = "layout",
       .initial = std::string("nt"),
       .help = "of A and B, row-major: t is stored transposed, so nt is a linear layer",
       .choices = {"nt", "nn", "tn", "tt"}},
      {"alpha", 1.0, "scales A B"},
      {"beta", 0.0, "scales C; with 0, C is not read"},
      {.name = "batch",
       .initial = int64_t{1},
       .help = "GEMMs in one call",
       .range = IntegerRange{1, kMostBatch}},
  };
}

void resolve_product(Params& params) {
  const DType dtype = params.dtype();
  const std::string& accumulator = params.text("accumulate");
  if (accumulator == kAuto || (dtype == DType::fp8 && accumulator == "fp32"))
    params.set("accumulate", accumulators_for(dtype).front());
  if (params.text("cores") == kAuto) params.set("cores", cores_for(dtype).front());
}

Product product_of(const Params& params) {
  const auto shape = three_extents(params);
  const DType dtype = params.dtype();
  require_one_of(params, "accumulate", accumulators_for(dtype));
  require_one_of(params, "cores", cores_for(dtype),
                 dtype == DType::fp32 ? "; tf32 and fp32_via_fp16 use the tensor cores" : "");
  const std::string& layout = params.text("layout");
  return {.dtype = dtype,
          .accumulator = static_cast<AccumulatorType>(
              std::ranges::find(kAccumulatorNames, params.text("accumulate")) -
              kAccumulatorNames.begin()),
          .on_cuda_cores = params.text("cores") == "cuda",
          .m = shape[0],
          .n = shape[1],
          .k = shape[2],
          .batch = params.integer("batch"),
          .a_is_transposed = layout[0] == 't',
          .b_is_transposed = layout[1] == 't',
          .alpha = scalar_of(params, "alpha"),
          .beta = scalar_of(params, "beta")};
}

}  // namespace warpgauge::gemm
