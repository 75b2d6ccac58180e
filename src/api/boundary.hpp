#pragma once

// What crosses the C API: exceptions as codes, and calls as plain structs.

#include <functional>
#include <string>

#include "measure/spec/benchmark.hpp"
#include "warpgauge/warpgauge.h"

namespace warpgauge::api {

void set_last_error(const std::string& message) noexcept;

/// Runs `action`, and turns what it throws into a status and the thread's last error.
wg_status guarded(const std::function<void()>& action) noexcept;

/// The reverse.
void throw_unless_ok(wg_status status);

Tensor from_c(const wg_tensor& tensor);
Call from_c(const wg_call& call);

template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) throw usage_error(std::string(name) + " is null");
  return *pointer;
}

/// The JSON of wg_case_describe().
std::string describe_case(const Benchmark& benchmark, const Params& params,
                          int64_t workspace_bytes);

}  // namespace warpgauge::api
