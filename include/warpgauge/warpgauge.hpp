#pragma once

// The C API with ownership and exceptions.

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <stdexcept>
#include <string>

#include "warpgauge/warpgauge.h"

namespace wg {

class Error : public std::runtime_error {
 public:
  Error(wg_status status, const char* message) : std::runtime_error(message), status_(status) {}

  [[nodiscard]] wg_status status() const { return status_; }

 private:
  wg_status status_;
};

inline void check(wg_status status) {
  if (status != WG_OK) throw Error(status, wg_last_error());
}

/// A contiguous tensor.
inline wg_tensor tensor(void* data, wg_dtype dtype, std::initializer_list<int64_t> shape) {
  if (shape.size() > WG_MAX_RANK) throw Error(WG_ERROR_USAGE, "a shape has at most 8 dimensions");
  wg_tensor result{data, dtype, static_cast<int32_t>(shape.size()), {}, {}};
  int64_t stride = 1;
  for (int d = result.rank - 1; d >= 0; --d) {
    result.shape[d] = shape.begin()[d];
    result.strides[d] = stride;
    stride *= result.shape[d];
  }
  return result;
}

class Case {
 public:
  Case(const std::string& benchmark, const std::string& params_json) {
    wg_case* created = nullptr;
    check(wg_case_create(benchmark.c_str(), params_json.c_str(), &created));
    case_.reset(created);
  }

  [[nodiscard]] std::string describe() const { return wg_case_describe(case_.get()); }
  [[nodiscard]] int64_t workspace_bytes() const { return wg_case_workspace_bytes(case_.get()); }

  void launch(const wg_call& call) const { check(wg_case_launch(case_.get(), &call)); }

  void fill_host(const wg_call& call, uint64_t seed, wg_pattern pattern = WG_PATTERN_RANDOM) const {
    check(wg_case_fill_host(case_.get(), &call, seed, pattern));
  }

  void check_host(const wg_call& call, uint64_t seed,
                  wg_pattern pattern = WG_PATTERN_RANDOM) const {
    check(wg_case_check_host(case_.get(), &call, seed, pattern));
  }

 private:
  std::unique_ptr<wg_case, void (*)(wg_case*)> case_{nullptr, wg_case_destroy};
};

}  // namespace wg
