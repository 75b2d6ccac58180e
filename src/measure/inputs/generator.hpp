#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "core/dtype.hpp"
#include "measure/spec/problem.hpp"

namespace warpgauge {

/// The content of an input as a function of the index, so that no copy of it need be kept.
/// source.cuh has the function.
struct Source {
  Fill fill;
  DType dtype = DType::fp32;
  Pattern pattern = Pattern::random;
  uint64_t key = 0;
};

/// The source of input number `index`. Other seeds and other inputs give unrelated values.
Source make_source(const Problem& problem, int index, uint64_t seed, Pattern pattern);

void fill_on_device(const Source& source, const Tensor& tensor, cudaStream_t stream);
void fill_on_host(const Source& source, const Tensor& tensor);

}  // namespace warpgauge
