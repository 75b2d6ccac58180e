#pragma once

// The kernels behind grouped_topk.

#include <cstdint>

#include "measure/spec/tensor.hpp"

namespace warpgauge::op {

struct Routing {
  int64_t tokens;
  int experts;
  int groups;  ///< 1 if all are kept.
  int group_size;
  int keep;
  int k;
  bool has_bias;
  bool uses_softmax;
  bool renormalizes;
  float scale;
};

void route(const Routing& routing, const Call& call);
int64_t routing_workspace_bytes(const Routing& routing);

}  // namespace warpgauge::op
