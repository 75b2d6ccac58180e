#include "probes/launch_time.hpp"

namespace warpgauge {

Reading read_launch_time(ProbeContext& context, const std::function<void()>& launch) {
  constexpr int kLaunches = 32;
  const Graph graph(context.stream(), [&] {
    for (int i = 0; i < kLaunches; ++i) launch();
  });
  const auto replay = [&] { graph.launch(context.stream()); };
  replay();
  return context.sample(metric::kTime, [&] {
    return context.rig().time_us(replay, CacheEvictor::unpin_lines) / kLaunches;
  });
}

}  // namespace warpgauge
