#include "measure/timing/rotation.hpp"

#include <algorithm>

#include "core/numbers.hpp"

namespace warpgauge {
namespace {

constexpr int64_t kFewestCalls = 8;
constexpr int64_t kMostCalls = 128;

/// A sample ends with up to an L2 of writes unfinished. This many L2s make that at most 5%.
constexpr int64_t kCachesPerSample = 20;

/// A call that moves this much leaves nothing in L2 that the next could use.
constexpr int64_t kHugeCallBytes = 2 * kGiB;

/// A round of the sets that moves this many L2s leaves nothing of the first set in it.
constexpr int64_t kCachesPerRound = 4;

/// Each costs the host tens of microseconds, and a model may have thousands of tensors.
constexpr int64_t kMostBuffers = 2048;

}  // namespace

Rotation Rotation::dividing(int64_t total_calls) const {
  int64_t divisor = calls;
  while (total_calls % divisor != 0) --divisor;
  return {.sets = std::min(sets, divisor), .calls = divisor};
}

Rotation Rotation::at_most(int64_t most_calls) const {
  return {.sets = std::min(sets, most_calls), .calls = std::min(calls, most_calls)};
}

Rotation plan_rotation(const Problem& problem, Timing timing, int64_t l2_bytes,
                       int64_t spare_bytes) {
  if (timing == Timing::cold || problem.is_long_running) return {};
  const int64_t traffic_bytes =
      std::max<int64_t>(1, checked_add(problem.cost.read_bytes, problem.cost.written_bytes));
  if (traffic_bytes >= std::max(kHugeCallBytes, kCachesPerSample * l2_bytes)) {
    return {.sets = 1,
            .calls = std::max<int64_t>(1, kFewestCalls * kHugeCallBytes / traffic_bytes)};
  }
  const int64_t calls =
      std::clamp(ceil_div(kCachesPerSample * l2_bytes, traffic_bytes), kFewestCalls, kMostCalls);
  if (timing == Timing::hot) return {.sets = 1, .calls = calls};

  int64_t shared_bytes = 0;
  for (const Input& input : problem.inputs) {
    if (input.shared) shared_bytes += size_in_bytes(input.dtype, input.shape);
  }
  const int64_t set_bytes = std::max<int64_t>(1, problem.footprint_bytes() - shared_bytes);
  return {.sets = std::clamp<int64_t>((spare_bytes - shared_bytes) / set_bytes, 1, calls),
          .calls = calls};
}

Rotation plan_users_rotation(const Problem& problem, Timing timing, int64_t l2_bytes,
                             int64_t spare_bytes) {
  Rotation rotation = plan_rotation(problem, timing, l2_bytes, spare_bytes);
  const bool is_hot = timing == Timing::hot;
  if (is_hot && problem.works_in_place()) {
    const int64_t footprint_bytes = std::max<int64_t>(1, problem.footprint_bytes());
    rotation.sets = std::clamp<int64_t>(l2_bytes / 4 / footprint_bytes, 1, rotation.calls);
  }
  const int64_t most_sets = kMostBuffers / std::max<int64_t>(1, std::ssize(problem.inputs));
  rotation.sets = std::min(rotation.sets, std::max<int64_t>(2, most_sets));
  const int64_t round_bytes =
      rotation.sets * (problem.cost.read_bytes + problem.cost.written_bytes);
  const bool meets_the_cache = !is_hot && round_bytes < kCachesPerRound * l2_bytes;
  return problem.works_in_place() || meets_the_cache ? rotation.at_most(rotation.sets) : rotation;
}

}  // namespace warpgauge
