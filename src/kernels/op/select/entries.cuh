#pragma once

#include "kernels/op/engine/cursor.cuh"
#include "kernels/op/order.cuh"
#include "kernels/op/select/sorting.hpp"

namespace warpgauge::op {

/// The operands of a sort. Its keys always sort upwards: for a descending one they are inverted.
template <class T>
struct SortOperands {
  Rows<const T> x;
  T* values;
  int64_t* indices;
  int64_t width;
  int64_t kept;
  uint32_t inversion;

  SortOperands(const Sorting& sorting, const Call& call)
      : x(call.inputs[0]),
        values(call.outputs[0].as<T>()),
        indices(call.outputs[1].as<int64_t>()),
        width(sorting.width),
        kept(sorting.kept),
        inversion(sorting.descending ? Order<T>::kAll : 0) {}

  [[nodiscard]] __device__ uint32_t key(int64_t row, int64_t column) const {
    return Order<T>::key_at(x[row] + column) ^ inversion;
  }

  /// The operands from one row on, so that offsets within it are constants.
  [[nodiscard]] __device__ SortOperands from(int64_t row, int64_t column = 0) const {
    SortOperands rest = *this;
    rest.x.data = x[row] + column;
    rest.values += row * kept + column;
    rest.indices += row * kept + column;
    return rest;
  }

  __device__ void write(int64_t row, int64_t place, uint32_t key, int64_t column,
                        bool wanted = true) const {
    Order<T>::store(values + row * kept + place, key ^ inversion, wanted);
    store_if(wanted, indices + row * kept + place, cuda::std::bit_cast<uint2>(column));
  }
};

/// A key above its column, so that one comparison moves both.
template <class T>
struct Entry {
  using Word = std::conditional_t<sizeof(T) == 2, uint32_t, uint64_t>;
  static constexpr int kShift = Order<T>::kBits;

  __device__ static Word of(uint32_t key, uint32_t column) { return Word{key} << kShift | column; }
  __device__ static uint32_t key(Word entry) { return entry >> kShift; }
  __device__ static uint32_t column(Word entry) { return entry & Order<T>::kAll; }
};

}  // namespace warpgauge::op
