#pragma once

namespace warpgauge::op {

/// How a kernel moves the elements of a row, from the fastest way to the most general.
enum class Access {
  /// Every row is whole 16-byte vectors.
  aligned,
  /// Vectors where the output is aligned, and single elements at both ends of each row.
  peeled,
  /// Single elements.
  scalar,
};

/// The ends of a peeled row hold at most this many elements, and a thread takes one of them.
constexpr int kEdgeSlots = 32;

}  // namespace warpgauge::op
