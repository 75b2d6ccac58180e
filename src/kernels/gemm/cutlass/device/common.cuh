#pragma once

// CUTLASS's kernels have names of many kilobytes. Each file derives a struct from those that it
// offers, which gives them short ones for the compiler, the profiler and the tests.

#include <cutlass/cutlass.h>
#include <cutlass/layout/matrix.h>
#include <cutlass/numeric_types.h>

#include <cstdint>
#include <type_traits>

#include "kernels/gemm/cutlass/offers.hpp"

namespace warpgauge::gemm::offers {

using Fp16 = cutlass::half_t;
using Bf16 = cutlass::bfloat16_t;
using Fp8 = cutlass::float_e4m3_t;

// The letters of a layout.
using N = cutlass::layout::RowMajor;
using T = cutlass::layout::ColumnMajor;

/// The elements in 16 bytes, which is the widest access.
template <class Element>
constexpr int kVector = 128 / cutlass::sizeof_bits<Element>::value;

/// The type of alpha and beta. Integers stay exact, and fp16 sums are scaled in fp32.
template <class Sum>
using Scalar = std::conditional_t<std::is_same_v<Sum, Fp16>, float, Sum>;

/// `Device` is one of CUTLASS's host-side handles.
template <class Device>
const char* run(const typename Device::Arguments& arguments, cudaStream_t stream) {
  Device device;
  cutlass::Status status = Device::can_implement(arguments);
  if (status == cutlass::Status::kSuccess) status = device.initialize(arguments, nullptr, stream);
  if (status == cutlass::Status::kSuccess) status = device.run(stream);
  return status == cutlass::Status::kSuccess ? nullptr : cutlass::cutlassGetStatusString(status);
}

}  // namespace warpgauge::gemm::offers
