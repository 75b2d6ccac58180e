#include "kernels/gemm/hopper/host.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <tuple>

#include "core/numbers.hpp"
#include "gpu/host/clusters.hpp"
#include "gpu/host/devices.hpp"
#include "gpu/host/tensor_map.hpp"

namespace warpgauge::gemm::hopper {
namespace {

constexpr size_t kCandidates = 6;

class Plans {
 public:
  explicit Plans(const Task& task) : task_(task) {}

  /// Candidates that the estimate rules out are refused.
  Plan at(size_t place, const LaunchContext& context) {
    const bool has_clusters = context.clusters;
    constexpr double kWorthTrying = 1.3;
    const std::scoped_lock lock(mutex_);
    std::vector<Plan>& plans =
        by_card_[{current_device(), has_clusters, context.workspace != nullptr}];
    if (plans.empty()) {
      Card card{.sms = current_gpu().sms};
      for (int size = 1; size <= (has_clusters ? kLargestCluster : 1); ++size)
        card.clusters.at(size) = resident_clusters(size);
      plans = plans_for(task_, card);
      if (context.workspace == nullptr)
        std::erase_if(plans, [](const Plan& plan) { return plan.slices > 1; });
    }
    if (place >= plans.size() || plans[place].time_us > kWorthTrying * plans.front().time_us)
      throw unsupported_error("there are fewer good plans");
    return plans[place];
  }

 private:
  Task task_;
  std::mutex mutex_;
  std::map<std::tuple<int, bool, bool>, std::vector<Plan>> by_card_;
};

}  // namespace

void require_wgmma() {
  if (!current_gpu().has_wgmma)
    throw unsupported_error("our kernel needs wgmma, which only sm_90a has");
}

CUtensorMap map_of(const Tensor& tensor, int64_t batch, int64_t box_rows, bool is_read_once) {
  constexpr int64_t kRowBytes = 128;
  if (reinterpret_cast<uintptr_t>(tensor.data) % 16 != 0)
    throw unsupported_error("TMA needs each matrix to start at a multiple of 16 bytes");
  const int64_t size_bytes = size_of(tensor.dtype);
  // The next box along a row is wanted soon. Fetching it early slows a stream from DRAM, by 5%.
  const bool fetches_ahead = !is_read_once && tensor.width() * size_bytes % (2 * kRowBytes) == 0;
  return tiled_map(
      {tensor.data,
       size_bytes == 1 ? CU_TENSOR_MAP_DATA_TYPE_UINT8 : CU_TENSOR_MAP_DATA_TYPE_UINT16,
       tensor.rows() / batch, tensor.width(), tensor.width() * size_bytes, batch},
      box_rows, kRowBytes / size_bytes,
      {CU_TENSOR_MAP_SWIZZLE_128B,
       fetches_ahead ? CU_TENSOR_MAP_L2_PROMOTION_L2_256B : CU_TENSOR_MAP_L2_PROMOTION_L2_128B});
}

Kernel planned_kernel(const Task& task, const PlannedLaunch& launch) {
  constexpr int64_t kMost = std::numeric_limits<int32_t>::max() / 2;
  if (std::max({task.m, task.n, task.steps * 64}) > kMost ||
      checked_mul(task.batch, ceil_div(task.m, 64) * ceil_div(task.n, 64)) > 2 * kMost)
    throw unsupported_error("our kernel takes sides, and counts of tiles, below 2^30");
  const auto plans = std::make_shared<Plans>(task);
  const auto in_place = [&](size_t place) {
    const auto launch_plan = [=](const Call& call) {
      require_wgmma();
      launch(plans->at(place, call.context), call);
    };
    return Kernel{.launch = launch_plan,
                  .workspace_bytes = task.workspace_bytes(),
                  .can_do_without_workspace = true};
  };
  Kernel kernel = in_place(0);
  for (size_t place = 1; place < kCandidates; ++place) kernel.candidates.push_back(in_place(place));
  return kernel;
}

}  // namespace warpgauge::gemm::hopper
