#pragma once

// From a DType to the C++ type that stores it.

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cstdint>
#include <type_traits>

#include "core/dtype.hpp"
#include "core/error.hpp"

#define WG_HOST_DEVICE __host__ __device__

namespace warpgauge {

/// Calls `action` with a value of the operator type that `dtype` names: fp16, bf16 or fp32.
template <class Action>
auto with_float_type(DType dtype, const Action& action) {
  switch (dtype) {
    case DType::fp16: return action(__half{});
    case DType::bf16: return action(__nv_bfloat16{});
    case DType::fp32: return action(float{});
    default:
      throw unsupported_error("the kernel takes fp16, bf16 and fp32, not " + to_string(dtype));
  }
}

/// The same for a kernel that only moves bits, and so needs only one type of each size.
template <class Action>
auto with_type_of_size(DType dtype, const Action& action) {
  return size_of(dtype) == 2 ? action(__half{}) : action(float{});
}

WG_HOST_DEVICE inline double read_element(const void* data, DType dtype, int64_t i) {
  switch (dtype) {
    case DType::fp16: return __half2float(static_cast<const __half*>(data)[i]);
    case DType::bf16: return __bfloat162float(static_cast<const __nv_bfloat16*>(data)[i]);
    case DType::fp32: return static_cast<const float*>(data)[i];
    case DType::fp64: return static_cast<const double*>(data)[i];
    case DType::int32: return static_cast<const int32_t*>(data)[i];
    case DType::int64: return static_cast<double>(static_cast<const int64_t*>(data)[i]);
    case DType::fp8: return static_cast<float>(static_cast<const __nv_fp8_e4m3*>(data)[i]);
    case DType::int8: return static_cast<const int8_t*>(data)[i];
    default: return static_cast<const uint8_t*>(data)[i];
  }
}

WG_HOST_DEVICE inline void write_element(void* data, DType dtype, int64_t i, double value) {
  const auto single = static_cast<float>(value);
  switch (dtype) {
    case DType::fp16: static_cast<__half*>(data)[i] = __float2half(single); break;
    case DType::bf16: static_cast<__nv_bfloat16*>(data)[i] = __float2bfloat16(single); break;
    case DType::fp32: static_cast<float*>(data)[i] = single; break;
    case DType::fp64: static_cast<double*>(data)[i] = value; break;
    case DType::int32: static_cast<int32_t*>(data)[i] = static_cast<int32_t>(value); break;
    case DType::int64: static_cast<int64_t*>(data)[i] = static_cast<int64_t>(value); break;
    case DType::fp8: static_cast<__nv_fp8_e4m3*>(data)[i] = __nv_fp8_e4m3(single); break;
    case DType::int8: static_cast<int8_t*>(data)[i] = static_cast<int8_t>(value); break;
    default: static_cast<uint8_t*>(data)[i] = static_cast<uint8_t>(value);
  }
}

/// `value` as a floating-point `dtype` holds it.
WG_HOST_DEVICE inline float round_to(DType dtype, float value) {
  if (dtype == DType::fp16) return __half2float(__float2half(value));
  if (dtype == DType::bf16) return __bfloat162float(__float2bfloat16(value));
  if (dtype == DType::fp8) return static_cast<float>(__nv_fp8_e4m3(value));
  return value;
}

}  // namespace warpgauge
