#include "probes/launch_time.hpp"

namespace warpgauge {

Reading read_launch_time(Survey& survey, const std::function<void()>& launch) {
  constexpr int kLaunches = 32;
  const Graph graph(survey.stream(), [&] {
    for (int i = 0; i < kLaunches; ++i) launch();
  });
  const auto replay = [&] { graph.launch(survey.stream()); };
  replay();
  return survey.sample(metric::kTime, [&] {
    return survey.rig().time_us(replay, CacheEvictor::unpin_lines) / kLaunches;
  });
}

}  // namespace warpgauge
