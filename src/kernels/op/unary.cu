// Elementwise operators of one input.

#include "kernels/op/elementwise.cuh"
#include "kernels/op/math.cuh"

namespace warpgauge::op {
namespace {

struct Abs {
  __device__ float operator()(float x) const { return fabsf(x); }
  WG_HOST_DEVICE static double reference(double x) { return fabs(x); }
};

struct Neg {
  __device__ float operator()(float x) const { return -x; }
  WG_HOST_DEVICE static double reference(double x) { return -x; }
};

struct Sigmoid {
  __device__ float operator()(float x) const { return sigmoid(x); }
  WG_HOST_DEVICE static double reference(double x) { return 1 / (1 + exp(-x)); }
};

struct Hardswish {
  __device__ float operator()(float x) const { return x * __saturatef((x + 3) * (1.0F / 6)); }
  WG_HOST_DEVICE static double reference(double x) { return x * fmin(fmax(x + 3, 0.0), 6.0) / 6; }
};

struct Softplus {
  float beta;
  float inverse_beta;
  float threshold;

  static Softplus from(const Params& params) {
    const auto beta = static_cast<float>(params.real("beta"));
    if (!std::isnormal(beta)) throw usage_error("beta must be finite and not 0");
    return {beta, 1 / beta, static_cast<float>(params.real("threshold"))};
  }

  __device__ float operator()(float x) const {
    const float z = x * beta;
    const float smooth = (fmaxf(z, 0) + log1p_to_one(fast_exp(-fabsf(z)))) * inverse_beta;
    return z > threshold ? x : smooth;
  }

  [[nodiscard]] WG_HOST_DEVICE double reference(double x) const {
    return static_cast<float>(x) * beta > threshold ? x : log1p(exp(x * beta)) / beta;
  }
};

const Operand kX{"x", {.scale = 2}};

const Registration kAbs = Unary<Abs>::enter({"abs", "|x|", {kX}, 1, 0});
const Registration kNeg = Unary<Neg>::enter({"neg", "-x", {kX}, 1, 0});
const Registration kSigmoid = Unary<Sigmoid>::enter({"sigmoid", "1 / (1 + exp(-x))", {kX}, 4});
const Registration kHardswish =
    Unary<Hardswish>::enter({"hardswish", "x clamp(x + 3, 0, 6) / 6", {kX}, 5});
const Registration kSoftplus = Unary<Softplus>::enter({
    .name = "softplus",
    .summary = "log(1 + exp(beta x)) / beta",
    .inputs = {kX},
    .flops = 5,
    .parameters = {{"beta", 1.0, "the sharpness"},
                   {"threshold", 20.0, "where beta x is above it, the result is x"}},
});

}  // namespace
}  // namespace warpgauge::op
