#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "core/dtype.hpp"
#include "core/shape.hpp"
#include "gpu/host/current_gpu.hpp"

namespace warpgauge {

/// Borrowed memory, laid out as wg_tensor of the C API. Strides count elements.
struct Tensor {
  void* data = nullptr;
  DType dtype = DType::fp32;
  int32_t rank = 0;
  std::array<int64_t, kMaxRank> extents{};
  std::array<int64_t, kMaxRank> strides{};

  static Tensor contiguous(void* data, DType dtype, const Shape& shape);

  template <class T>
  [[nodiscard]] T* as() const {
    return static_cast<T*>(data);
  }

  [[nodiscard]] Shape shape() const { return {extents.begin(), extents.begin() + rank}; }
  [[nodiscard]] int64_t count() const { return rows() * width(); }
  [[nodiscard]] int64_t size_bytes() const { return count() * size_of(dtype); }

  /// The tensor as a matrix: the last dimension, and all the others.
  [[nodiscard]] int64_t width() const { return rank == 0 ? 1 : extents.at(rank - 1); }
  [[nodiscard]] int64_t rows() const;

  /// Whether dimensions `first` to `last`, inclusive, step through memory as one would.
  [[nodiscard]] bool collapses(int first, int last) const;

  /// Whether the last `dimensions` have no gaps.
  [[nodiscard]] bool is_dense(int dimensions = kMaxRank) const;

  /// The step of the dimensions up to `last`, taken as one. They must collapse.
  [[nodiscard]] int64_t outer_stride(int last) const;
  [[nodiscard]] int64_t row_stride() const { return outer_stride(rank - 2); }
};

/// The arguments of one call. An output that is written in place is also an input.
struct Call {
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  LaunchContext context;
};

}  // namespace warpgauge
