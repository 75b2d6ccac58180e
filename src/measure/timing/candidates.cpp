#include "measure/timing/candidates.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <optional>
#include <utility>

#include "core/error.hpp"
#include "core/statistics.hpp"
#include "measure/timing/timer.hpp"

namespace warpgauge {
namespace {

/// After each round, those that are slower than the leader by more than its factor drop out. The
/// first factors are wide, since the clock falls as the card warms.
constexpr std::array kMargins{1.4, 1.2, 1.1, 1.06, 1.04, 1.03, 1.03, 1.02, 1.0};

struct Runner {
  size_t place;
  std::unique_ptr<Timer> timer;
  std::vector<double> times_us;

  [[nodiscard]] double time_us() const {
    return times_us.empty() ? HUGE_VAL : estimate(times_us).median;
  }
};

}  // namespace

Kernel as_candidates(std::vector<Kernel> kernels) {
  Kernel first = std::move(kernels.front());
  for (auto other = kernels.begin() + 1; other != kernels.end(); ++other) {
    first.workspace_bytes = std::max(first.workspace_bytes, other->workspace_bytes);
    std::ranges::move(std::exchange(other->candidates, {}), std::back_inserter(first.candidates));
    first.candidates.push_back(std::move(*other));
  }
  return first;
}

Kernel for_each_candidate(Kernel kernel, const std::function<void(Kernel&)>& change) {
  change(kernel);
  std::ranges::for_each(kernel.candidates, change);
  return kernel;
}

size_t find_fastest(Rig& rig, std::span<const std::unique_ptr<Implementation>> field,
                    std::span<const Call> sets, Timing timing, int64_t calls) {
  std::vector<Runner> runners;
  std::optional<Error> refusal;
  for (size_t place = 0; place < field.size(); ++place) {
    try {
      field[place]->bind(sets);
      field[place]->enqueue(1);  // It loads the kernel, which a capture does not allow.
      auto timer = std::make_unique<Timer>(rig, *field[place], sets, timing, calls);
      timer->warm_up();
      runners.push_back({place, std::move(timer)});
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unsupported) throw;
      if (!refusal) refusal = error;
    }
  }
  if (runners.empty() && refusal) throw Error(*refusal);
  for (const double margin : kMargins) {
    if (runners.size() == 1) break;
    for (Runner& runner : runners) {
      if (const auto sample = runner.timer->sample()) runner.times_us.push_back(sample->time_us);
    }
    const double best_us = std::ranges::min_element(runners, {}, &Runner::time_us)->time_us();
    std::erase_if(runners, [&](const Runner& each) { return each.time_us() > margin * best_us; });
    std::ranges::reverse(runners);
  }
  return runners.front().place;
}

}  // namespace warpgauge
