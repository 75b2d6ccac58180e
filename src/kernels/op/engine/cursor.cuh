#pragma once

// Where a thread is in a row. An operator reads and writes through a cursor, so the same code
// serves every width and alignment.

#include <algorithm>
#include <cstdint>
#include <cuda/std/utility>

#include "gpu/device/pack.cuh"
#include "kernels/op/engine/access.hpp"
#include "measure/spec/tensor.hpp"

namespace warpgauge::op {

/// A matrix whose rows are `stride` elements apart. A stride of 0 repeats one row.
template <class T>
struct Rows {
  T* data = nullptr;
  int64_t stride = 0;

  Rows() = default;
  Rows(T* first, int64_t step) : data(first), stride(step) {}
  explicit Rows(const Tensor& tensor) : Rows(tensor.as<T>(), tensor.row_stride()) {}

  __device__ T* operator[](int64_t row) const { return data + row * stride; }

  [[nodiscard]] bool is_aligned() const {
    return is_vector_aligned(data) && stride % kPerVector<T> == 0;
  }
};

/// The fastest access for operands that a kernel reads with load() or writes. Peeling needs the
/// rows of them all to be misaligned alike.
template <class T, class... Others>
Access access_to(const Rows<T>& anchor, const Others&... others) {
  if ((anchor.is_aligned() && ... && others.is_aligned())) return Access::aligned;
  [[maybe_unused]] const auto is_in_step = [&](const auto& other) {
    const auto apart_bytes =
        reinterpret_cast<uintptr_t>(other.data) - reinterpret_cast<uintptr_t>(anchor.data);
    return apart_bytes % kVectorBytes == 0 && (other.stride - anchor.stride) % kPerVector<T> == 0;
  };
  return (is_in_step(others) && ...) ? Access::peeled : Access::scalar;
}

/// `access`, given that the kernel also reads these with load_shifted().
template <class... Operands>
Access with_shifted(Access access, const Operands&... operands) {
  return (operands.is_aligned() && ...) ? access : std::max(access, Access::peeled);
}

/// A chunk: the kCount elements of a row from `column` on.
template <class T, Access kAccess, class Index = int64_t>
struct Cursor {
  static constexpr int kCount = kAccess == Access::scalar ? 1 : kPerVector<T>;
  using Element = T;
  using Chunk = Pack<T, kCount>;

  Index row = 0;
  Index column = 0;
  bool stores = true;  ///< False for a thread that only keeps its team company.

  /// One value from anywhere, such as an index. An operator's load() reads through its cursor
  /// alone.
  template <class Value>
  __device__ __forceinline__ Value read(const Value* place) const {
    return *place;
  }

  /// The chunk of the row that starts at `start`.
  __device__ __forceinline__ Chunk load(const T* start) const {
    return load_pack<kCount>(start + column);
  }

  /// The same for a row that may be aligned otherwise than the anchor.
  __device__ __forceinline__ Chunk load_shifted(const T* start) const {
    if constexpr (kAccess == Access::peeled) {
      const T* first = start + column;
      const auto offset_bytes =
          static_cast<uint32_t>(reinterpret_cast<uintptr_t>(first)) % kVectorBytes;
      const size_t offset = offset_bytes / sizeof(T);
      const T* below = first - offset;
      const Chunk low = load_pack<kCount>(below);
      const Chunk high = offset_bytes != 0 ? load_pack<kCount>(below + kCount) : Chunk{};
      return splice(low, high, offset_bytes);
    } else {
      return load(start);
    }
  }

  __device__ __forceinline__ void store(T* start, const Chunk& chunk) const {
    store_pack(start + column, chunk, stores);
  }

  /// Stores `value(i)`, rounded to T, as element i of the chunk.
  template <class Value>
  __device__ __forceinline__ void store_each(T* start, const Value& value) const {
    store(start, make_pack<T, kCount>(value));
  }
};

/// A cursor that reads nothing, and tells a prologue the addresses that it would have read.
template <class At>
struct DryCursor : At {
  Prologue& prologue;

  template <class Value>
  __device__ __forceinline__ Value read(const Value* place) const {
    prologue.needs(place);
    return {};
  }

  __device__ __forceinline__ typename At::Chunk load(const typename At::Element* start) const {
    return read(reinterpret_cast<const typename At::Chunk*>(start + this->column));
  }

  __device__ __forceinline__ typename At::Chunk load_shifted(
      const typename At::Element* start) const {
    return load(start);
  }
};

/// Has the addresses of `op.load(at)` worked out before the wait.
template <class Op, class At>
__device__ __forceinline__ void prepare_load(Prologue& prologue, const Op& op, const At& at) {
  (void)op.load(DryCursor<At>{at, prologue});
}

/// What `Op` holds in registers for one chunk. Its load() must name the type: the host compiler
/// does not see the body of a device function, so it cannot deduce one.
template <class Op, Access kAccess, class Index = int64_t>
using Loaded =
    decltype(cuda::std::declval<Op>().load(Cursor<typename Op::Element, kAccess, Index>{}));

/// Cuts one row into chunks, and for peeled access the elements at its edges. Each edge has at
/// least a vector's worth, so that no load of a misaligned operand leaves the row.
template <class T, Access kAccess, class Index = int64_t>
class RowCut {
 public:
  static constexpr int kCount = Cursor<T, kAccess>::kCount;
  static constexpr bool kHasEdges = kAccess == Access::peeled;
  static_assert(4 * kCount <= kEdgeSlots);

  RowCut() = default;

  /// Chunks are aligned in `op.anchor(row)`: the output's row, or the input's if there is none.
  template <class Op>
  __device__ __forceinline__ RowCut(const Op& op, Index row, Index width) : row_(row) {
    const auto elements = static_cast<std::make_unsigned_t<Index>>(width);
    if constexpr (kHasEdges) {
      const auto address = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(op.anchor(row)));
      head_ = kCount + (0U - address) % kVectorBytes / sizeof(T);
      chunks_ = static_cast<Index>((elements - head_) / kCount) - 1;
      edges_ = static_cast<uint32_t>(width - chunks_ * kCount);
    } else {
      chunks_ = static_cast<Index>(elements / kCount);
    }
  }

  [[nodiscard]] __device__ Index chunks() const { return chunks_; }
  [[nodiscard]] __device__ bool has_edge(Index slot) const { return kHasEdges && slot < edges_; }

  [[nodiscard]] __device__ Cursor<T, kAccess, Index> chunk(Index index, bool stores = true) const {
    return {row_, head_ + index * kCount, stores};
  }

  /// A thread past the end reads the last chunk again, and ignores it. A branch around each load
  /// would keep the loads from being in flight together.
  template <class Narrow>
  [[nodiscard]] __device__ Cursor<T, kAccess, Index> chunk_or_last(Narrow index) const {
    return chunk(min(index, static_cast<Narrow>(chunks_) - 1));
  }

  [[nodiscard]] __device__ Cursor<T, Access::scalar, Index> edge(Index slot) const {
    return {row_, slot < head_ ? slot : slot + chunks_ * kCount};
  }

 private:
  Index row_ = 0;
  Index chunks_ = 0;
  uint32_t head_ = 0;
  uint32_t edges_ = 0;
};

/// Calls `action` with `access` as a compile-time constant.
template <class Action>
void with_access(Access access, const Action& action) {
  using enum Access;
  if (access == aligned) action(std::integral_constant<Access, aligned>{});
  if (access == peeled) action(std::integral_constant<Access, peeled>{});
  if (access == scalar) action(std::integral_constant<Access, scalar>{});
}

}  // namespace warpgauge::op
