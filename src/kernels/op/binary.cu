// Elementwise operators of two inputs, and those that choose by a mask.

#include "kernels/op/elementwise.cuh"

namespace warpgauge::op {
namespace {

struct Add {
  __device__ float operator()(float a, float b) const { return a + b; }
  WG_HOST_DEVICE static double reference(double a, double b) { return a + b; }
};

struct Mul {
  __device__ float operator()(float a, float b) const { return a * b; }
  WG_HOST_DEVICE static double reference(double a, double b) { return a * b; }
};

struct Div {
  /// Rounding to 16 bits hides the error of the fast division.
  template <class T>
  struct For {
    __device__ float operator()(float a, float b) const {
      return sizeof(T) == 2 ? fast_divide(a, b) : a / b;
    }
  };

  WG_HOST_DEVICE static double reference(double a, double b) { return a / b; }
};

struct Max {
  __device__ float operator()(float a, float b) const { return max_or_nan(a, b); }
  WG_HOST_DEVICE static double reference(double a, double b) {
    return a > b || std::isnan(a) ? a : b;
  }
};

struct Ge {
  __device__ bool operator()(float a, float b) const { return a >= b; }
  WG_HOST_DEVICE static double reference(double a, double b) { return a >= b ? 1 : 0; }
};

struct Where {
  __device__ float operator()(bool mask, float a, float b) const { return mask ? a : b; }
  WG_HOST_DEVICE static double reference(double mask, double a, double b) {
    return mask != 0 ? a : b;
  }
};

struct MaskedFill {
  float value;

  static MaskedFill from(const Params& params) {
    return {round_to(params.dtype(), static_cast<float>(params.real("value")))};
  }

  __device__ float operator()(float x, bool mask) const { return mask ? value : x; }
  [[nodiscard]] WG_HOST_DEVICE double reference(double x, double mask) const {
    return mask != 0 ? value : x;
  }
};

const Operand kA{"a"};
const Operand kB{"b"};
const Operand kDivisor{"b", {.kind = Fill::Kind::nonzero, .offset = 0.25F}};
const Operand kMask{"mask", {.kind = Fill::Kind::uniform, .limit = 2}};

const Registration kAdd = Binary<Add>::enter(
    {.name = "add", .summary = "a + b", .inputs = {kA, kB}, .in_overview = true});
const Registration kMul = Binary<Mul>::enter({"mul", "a b", {kA, kB}});
const Registration kDiv = Binary<Div>::enter({"div", "a / b", {kA, kDivisor}});
const Registration kMax =
    Binary<Max>::enter({"max", "the larger of a and b, or NaN", {kA, kB}, 1, 0});
const Registration kGe =
    Elementwise<Ge, bool, Float, Float>::enter({"ge", "a >= b", {kA, kB}, 1, 0});
const Registration kWhere = Elementwise<Where, Float, bool, Float, Float>::enter(
    {"where", "mask ? a : b", {kMask, kA, kB}, 1, 0});
const Registration kMaskedFill = Elementwise<MaskedFill, Float, Float, bool>::enter({
    .name = "masked_fill",
    .summary = "x = mask ? value : x, in place",
    .inputs = {{"x"}, kMask},
    .roundings = 0,
    .parameters = {{"value", -1.5, "what masked elements become"}},
    .in_place = true,
});

}  // namespace
}  // namespace warpgauge::op
