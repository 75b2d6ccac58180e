#pragma once

// The C API with ownership and exceptions.

#include <cstdint>
#include <exception>
#include <functional>
#include <initializer_list>
#include <memory>
#include <ostream>
#include <stdexcept>
#include <string>
#include <vector>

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
  [[nodiscard]] int64_t prepared_bytes() const { return wg_case_prepared_bytes(case_.get()); }

  void prepare(const wg_call& call) const { check(wg_case_prepare(case_.get(), &call)); }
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

/// An output with the type, shape and values of `expected`.
inline wg_output expect(const wg_tensor& expected, int32_t overwrites = -1) {
  return {expected, expected.dtype, overwrites};
}

/// An output that BenchOptions::reference gives the values of.
inline wg_output output(wg_dtype dtype, std::initializer_list<int64_t> shape,
                        int32_t overwrites = -1) {
  return expect(tensor(nullptr, dtype, shape), overwrites);
}

class Result {
 public:
  explicit Result(wg_result* owned) : result_(owned, wg_result_destroy) {}

  [[nodiscard]] bool ok() const { return wg_result_is_ok(result_.get()) != 0; }
  [[nodiscard]] double metric(const std::string& name) const {
    return wg_result_metric(result_.get(), name.c_str());
  }
  [[nodiscard]] std::string json() const { return wg_result_json(result_.get()); }
  void save(const std::string& folder) const {
    check(wg_result_save(result_.get(), folder.c_str()));
  }

  friend std::ostream& operator<<(std::ostream& stream, const Result& result) {
    return stream << wg_result_text(result.result_.get());
  }

 private:
  std::unique_ptr<wg_result, void (*)(wg_result*)> result_;
};

/// The members of wg_bench that have defaults.
struct BenchOptions {
  int64_t size_bytes = 0;
  double flops = 0;
  std::string unit;
  std::string timing;
  std::string settings;
  std::function<void(const wg_call&)> reference;  ///< See wg_bench_run_with_reference().
};

/// An exception from `function` or the reference comes out of this.
inline Result bench(const std::string& name, const std::function<void(const wg_call&)>& function,
                    const std::vector<wg_tensor>& inputs, const std::vector<wg_output>& outputs,
                    const BenchOptions& options = {}) {
  struct Caller {
    const std::function<void(const wg_call&)>& function;
    const std::function<void(const wg_call&)>& reference;
    std::exception_ptr thrown;

    const char* call(const std::function<void(const wg_call&)>& which, const wg_call& arguments) {
      try {
        which(arguments);
        return nullptr;
      } catch (...) {
        thrown = std::current_exception();
        return "it threw an exception";
      }
    }
  } caller{function, options.reference, nullptr};
  const auto call_function = [](const wg_call* call, void* user) {
    Caller& own = *static_cast<Caller*>(user);
    return own.call(own.function, *call);
  };
  const auto call_reference = [](const wg_call* call, void* user) {
    Caller& own = *static_cast<Caller*>(user);
    return own.call(own.reference, *call);
  };
  const wg_bench spec{name.c_str(),
                      inputs.data(),
                      outputs.data(),
                      static_cast<int32_t>(inputs.size()),
                      static_cast<int32_t>(outputs.size()),
                      options.size_bytes,
                      options.flops,
                      options.unit.c_str(),
                      options.timing.c_str(),
                      options.settings.c_str()};
  wg_result* created = nullptr;
  const wg_status status =
      options.reference
          ? wg_bench_run_with_reference(&spec, call_function, call_reference, &caller, &created)
          : wg_bench_run(&spec, call_function, &caller, &created);
  Result result(created);
  // A function that throws only while it is being captured is timed without a graph.
  if (caller.thrown && !(result.metric("time_us") > 0)) std::rethrow_exception(caller.thrown);
  check(status);
  return result;
}

}  // namespace wg
