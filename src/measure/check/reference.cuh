#pragma once

// How a reference is written: once, in fp64, as a __host__ __device__ lambda that reads inputs and
// says what it expects of outputs.
//
//   element_reference(count, [] WG_HOST_DEVICE(const Io& io, int64_t i) {
//     io.expect(0, i, io.in(0, i) + io.in(1, i));
//   });

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "gpu/device/launch.cuh"
#include "measure/check/check_io.hpp"
#include "measure/check/team.cuh"
#include "measure/inputs/generator.cuh"

namespace warpgauge {

class Io {
 public:
  WG_HOST_DEVICE explicit Io(const CheckIo& io) : io_(io) {}

  /// Element `i` of an input, as it was before the call.
  [[nodiscard]] WG_HOST_DEVICE double in(int input, int64_t i) const {
    const CheckedInput& each = io_.inputs[input];
    return each.generator.own != nullptr ? read_element(each.data, each.generator.dtype, i)
                                         : value_at(each.generator, i);
  }

  [[nodiscard]] WG_HOST_DEVICE const InputGenerator& generator(int input) const {
    return io_.inputs[input].generator;
  }

  /// The memory of an input that no output overwrites, for packed data. The checker proves that it
  /// is unchanged.
  template <class T>
  [[nodiscard]] WG_HOST_DEVICE const T* packed(int input) const {
    return static_cast<const T*>(io_.inputs[input].data);
  }

  /// Element `i` of an output, for a result that may be right in more than one way.
  [[nodiscard]] WG_HOST_DEVICE double out(int output, int64_t i) const {
    if (io_.reads_outputs != nullptr && !*io_.reads_outputs) *io_.reads_outputs = true;
    return read_element(io_.sinks[output].data, io_.sinks[output].dtype, i);
  }

  /// For a reference that also bounds the errors of many elements together.
  [[nodiscard]] WG_HOST_DEVICE const Tolerance& tolerance(int output) const {
    return io_.sinks[output].tolerance;
  }

  /// `scale` is the size of the terms behind a value in which they may cancel.
  WG_HOST_DEVICE void expect(int output, int64_t i, double expected, double scale = 0) const {
    const Sink& sink = io_.sinks[output];
    const Tolerance& tolerance = sink.tolerance;
    if (sink.kept != nullptr) sink.kept[i] = {expected, scale};
    const double found = read_element(sink.data, sink.dtype, i);
    const double magnitude = fmax(fmax(fabs(expected), scale), tolerance.smallest_normal);
    const double error = fabs(found - expected) - tolerance.atol;
    if (sink.could_fail != nullptr && fabs(expected) - tolerance.atol > tolerance.rtol * magnitude)
      *sink.could_fail = true;
    // Written so that a NaN on either side is not close.
    if (error <= tolerance.usual_rtol * magnitude && std::isfinite(expected)) return;
    if (found == expected || (std::isnan(found) && std::isnan(expected))) return;
    const bool is_close = error <= tolerance.rtol * magnitude && std::isfinite(expected);
    record(is_close ? *sink.unusual : *sink.findings, i, sink.width, expected, found);
  }

  /// Marks an element as wrong. `expected` is NaN if no one value would have been right.
  WG_HOST_DEVICE void reject(int output, int64_t i, double expected = NAN) const {
    const Sink& sink = io_.sinks[output];
    record(*sink.findings, i, sink.width, expected, out(output, i));
  }

 private:
  // Looking first keeps an output that is wrong throughout from queueing on the atomics.

  WG_HOST_DEVICE static void lower(unsigned long long& least, unsigned long long value) {
#ifdef __CUDA_ARCH__
    if (value < __ldcg(&least)) atomicMin(&least, value);
#else
    least = std::min(least, value);
#endif
  }

  WG_HOST_DEVICE static void raise(unsigned long long& most, unsigned long long value) {
#ifdef __CUDA_ARCH__
    if (value > __ldcg(&most)) atomicMax(&most, value);
#else
    most = std::max(most, value);
#endif
  }

  WG_HOST_DEVICE static void increment(unsigned long long& count) {
#ifdef __CUDA_ARCH__
    atomicAdd(&count, 1ULL);
#else
    ++count;
#endif
  }

  /// On the GPU, `expected` and `found` are right after a second pass, once the first index has
  /// settled.
  __attribute__((noinline)) WG_HOST_DEVICE static void record(Findings& findings,
                                                              unsigned long long i, int64_t width,
                                                              double expected, double found) {
    const double error = std::isnan(found - expected) ? INFINITY : fabs(found - expected);
    unsigned long long error_bits = 0;
    memcpy(&error_bits, &error, sizeof error);
    lower(findings.first_bad, i);
    raise(findings.last_bad, i);
    lower(findings.first_column, i % width);
    raise(findings.last_column, i % width);
    raise(findings.max_error_bits, error_bits);
    increment(findings.count);
    if (found == 0) increment(findings.zeros);
    if (std::isnan(found)) increment(findings.nans);
    if (i != *static_cast<volatile unsigned long long*>(&findings.first_bad)) return;
    findings.expected = expected;
    findings.found = found;
  }

  const CheckIo& io_;
};

template <class Body>
__global__ void __launch_bounds__(Team::kMaxThreads)
    reference_kernel(const __grid_constant__ CheckIo io, int64_t rows, Team::Span span, Body body) {
  const Team team(span, io.scratch);
  for (int64_t row = team.index(); row < rows; row += team.teams()) body(Io(io), team, row);
}

/// Runs `body(io, team, row)` for each row. The team shares out the row's `width` elements.
template <class Body>
Reference row_reference(int64_t rows, int64_t width, Body body) {
  const auto on_device = [=](const CheckIo& io, cudaStream_t stream) {
    const Team::Span span = Team::span_for(rows, width);
    const Grid grid = Team::grid_for(span, rows, width);
    if (span != Team::Span::grid) {
      launch_in_order(reference_kernel<Body>, grid, stream, io, rows, span, body);
      return;
    }
    check(cudaMemsetAsync(io.scratch + Team::kMostBlocks, 0, sizeof(double), stream),
          "clearing a count");
    const void* arguments[] = {&io, &rows, &span, &body};
    check(cudaLaunchCooperativeKernel(reference_kernel<Body>, grid.blocks, grid.threads,
                                      const_cast<void**>(arguments), 0, stream),
          "launching a reference");
  };
  const auto on_host = [=](const CheckIo& io) {
    for (int64_t row = 0; row < rows; ++row) body(Io(io), Team(), row);
  };
  return {on_device, on_host};
}

template <class Body>
struct EachElement {
  Body body;

  WG_HOST_DEVICE void operator()(const Io& io, const Team& /*team*/, int64_t i) const {
    body(io, i);
  }
};

/// Runs `body(io, i)` for each i below `count`.
template <class Body>
Reference element_reference(int64_t count, Body body) {
  return row_reference(count, 1, EachElement<Body>{body});
}

}  // namespace warpgauge
