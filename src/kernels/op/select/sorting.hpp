#pragma once

// The kernels behind sort and topk. Each takes a call whose input is x, and whose outputs are the
// first `kept` values of each row in order, and their indices. NaN is greatest.

#include <cstdint>

#include "measure/spec/tensor.hpp"

namespace warpgauge::op {

struct Sorting {
  DType dtype;
  int64_t rows;
  int64_t width;
  int64_t kept;
  bool descending;
};

/// A bitonic network in the registers of a warp, or of part of one.
constexpr int64_t kWidestWarpSort = 1024;
void sort_in_warps(const Sorting& sorting, const Call& call);

/// A radix sort in one block. The widest row fits the 64 KiB of shared memory that every card has.
constexpr int64_t kWidestBlockSort = 15'360;
void sort_in_blocks(const Sorting& sorting, const Call& call);

/// A radix sort over the whole card, of many rows at once.
void sort_on_device(const Sorting& sorting, const Call& call);
int64_t device_sort_workspace_bytes(const Sorting& sorting);

/// Finds the largest few without sorting the rest.
constexpr int64_t kMostSelected = 1024;
void select_largest(const Sorting& sorting, const Call& call);
int64_t selection_workspace_bytes(const Sorting& sorting);

}  // namespace warpgauge::op
