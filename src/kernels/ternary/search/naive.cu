// The obvious code: a thread keeps the best of a slice of the corpus for one query, and then a
// thread for each query keeps the best of those.

#include <algorithm>

#include "core/numbers.hpp"
#include "kernels/ternary/search/cosine.cuh"

namespace warpgauge::ternary {
namespace {

constexpr int kThreads = 128;

struct Found {
  float score = -INFINITY;
  int row = -1;
};

__device__ void insert(Found* best, int k, Found found) {
  if (found.score <= best[k - 1].score) return;
  int place = k - 1;
  for (; place > 0 && best[place - 1].score < found.score; --place) best[place] = best[place - 1];
  best[place] = found;
}

__global__ void naive_scan(Search search, const void* corpus, const void* queries, Found* lists,
                           int slices) {
  wait_for_earlier_kernels();
  const int64_t list = thread_in_grid();
  if (list >= int64_t{slices} * search.queries) return;
  Found best[Search::kMostK];
  for (int64_t row = list % slices; row < search.rows; row += slices)
    insert(best, search.k,
           {cosine<float>(search, corpus, row, queries, list / slices), static_cast<int>(row)});
  for (int i = 0; i < search.k; ++i) lists[list * search.k + i] = best[i];
}

__global__ void naive_merge(Search search, const Found* lists, int slices, float* scores,
                            int* rows) {
  wait_for_earlier_kernels();
  const int64_t query = thread_in_grid();
  if (query >= search.queries) return;
  Found best[Search::kMostK];
  for (int i = 0; i < slices * search.k; ++i)
    insert(best, search.k, lists[query * slices * search.k + i]);
  for (int i = 0; i < search.k; ++i) {
    scores[query * search.k + i] = best[i].score;
    rows[query * search.k + i] = best[i].row;
  }
}

}  // namespace

Kernel naive_search(const Search& search) {
  const int slices = std::min(std::clamp((1 << 18) / search.queries, 256, 8192), search.rows);
  const int64_t lists = int64_t{slices} * search.queries;
  return {[=](const Call& call) {
            auto* found = static_cast<Found*>(call.context.workspace);
            launch(naive_scan, {ceil_div(lists, kThreads), kThreads}, call.context, search,
                   call.inputs[0].data, call.inputs[1].data, found, slices);
            launch(naive_merge, {ceil_div(search.queries, kThreads), kThreads}, call.context,
                   search, found, slices, call.outputs[0].as<float>(), call.outputs[1].as<int>());
          },
          lists * search.k * int64_t{sizeof(Found)}};
}

}  // namespace warpgauge::ternary
