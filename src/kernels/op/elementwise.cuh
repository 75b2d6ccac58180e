#pragma once

// An elementwise operator is a functor and a row. The functor has:
//
//   __device__ float operator()(float x, ...) const;             the kernel's arithmetic
//   WG_HOST_DEVICE double reference(double x, ...) const;        the same, plainly
//   static F from(const Params&);                                only if it has parameters
//   template <class T> using For = ...;                          only if a type needs other code

#include <utility>

#include "kernels/op/engine/flat.cuh"
#include "kernels/op/operator.hpp"
#include "measure/check/reference.cuh"

namespace warpgauge::op {

/// Stands for the case's floating-point type among an operator's operands.
struct Float {};

struct Operand {
  std::string name;
  Fill fill;
};

struct ElementwiseRow {
  std::string name;
  std::string summary;
  std::vector<Operand> inputs;
  int flops = 1;      ///< For each element.
  int roundings = 1;  ///< 0 if the result is exact.
  std::vector<Parameter> parameters;
  bool in_place = false;  ///< The result replaces the first input.
  bool in_overview = false;
};

template <class F, size_t... kInput>
struct ElementwiseReference {
  F function;

  WG_HOST_DEVICE void operator()(const Io& io, int64_t i) const {
    io.expect(0, i, function.reference(io.in(kInput, i)...));
  }
};

/// `Out` and each `In` are Float or bool.
template <class F, class Out, class... In>
class Elementwise {
 public:
  static Registration enter(const ElementwiseRow& row) {
    constexpr int kFloats = (std::is_same_v<Out, Float> + ... + std::is_same_v<In, Float>);
    constexpr int kBools = 1 + sizeof...(In) - kFloats;
    const auto times_n = [](int count) { return count == 1 ? "n" : std::to_string(count) + " n"; };
    return register_operator({
        .name = row.name,
        .summary = row.summary,
        .bytes_formula = times_n(kFloats) + " s" + (kBools > 0 ? " + " + times_n(kBools) : ""),
        .flops_formula = times_n(row.flops),
        .problem = [row](const Params& params) { return problem(row, params, kInputs); },
        .kernel = [](const Params& params) { return kernel(function_for(params), kInputs); },
        .parameters = row.parameters,
        .in_overview = row.in_overview,
    });
  }

 private:
  static constexpr std::index_sequence_for<In...> kInputs{};

  template <class Kind, class T>
  using TypeOf = std::conditional_t<std::is_same_v<Kind, Float>, T, Kind>;

  template <class Kind>
  static DType dtype_of(const Params& params) {
    return std::is_same_v<Kind, Float> ? params.dtype() : DType::boolean;
  }

  static F function_for([[maybe_unused]] const Params& params) {
    if constexpr (std::is_empty_v<F>) {
      return {};
    } else {
      return F::from(params);
    }
  }

  template <class T>
  static auto for_type([[maybe_unused]] const F& function) {
    if constexpr (requires { typename F::template For<T>; }) {
      return typename F::template For<T>{};
    } else {
      return function;
    }
  }

  template <size_t... kInput>
  static Problem problem(const ElementwiseRow& row, const Params& params,
                         std::index_sequence<kInput...>) {
    const Shape& shape = params.shape();
    Output y{"y", dtype_of<Out>(params), shape, {.roundings = row.roundings}};
    if (row.in_place) {
      y.name = row.inputs.front().name;
      y.overwrites = 0;
    }
    const ElementwiseReference<F, kInput...> reference{function_for(params)};
    return Problem{.inputs = {{row.inputs[kInput].name, dtype_of<In>(params), shape,
                               row.inputs[kInput].fill}...},
                   .outputs = {y},
                   .reference = element_reference(element_count(shape), reference)}
        .streaming(flops(shape, row.flops));
  }

  template <class T, size_t... kInput>
  static void launch_as(const F& function, const Call& call) {
    const Tensor& y = call.outputs[0];
    launch_elementwise(for_type<T>(function), y.count(), call.context, y.as<TypeOf<Out, T>>(),
                       static_cast<const TypeOf<In, T>*>(call.inputs[kInput].data)...);
  }

  template <size_t... kInput>
  static Kernel kernel(const F& function, std::index_sequence<kInput...>) {
    return {[function](const Call& call) {
      const DType dtype = std::is_same_v<Out, Float> ? call.outputs[0].dtype : call.inputs[0].dtype;
      with_float_type(dtype, [&]<class T>(T) { launch_as<T, kInput...>(function, call); });
    }};
  }
};

template <class F>
using Unary = Elementwise<F, Float, Float>;

template <class F>
using Binary = Elementwise<F, Float, Float, Float>;

}  // namespace warpgauge::op
