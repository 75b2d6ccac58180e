#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/stopwatch.hpp"
#include "measure/rig.hpp"
#include "measure/spec/implementation.hpp"
#include "measure/timing/rotation.hpp"

namespace warpgauge {

struct Sample {
  double time_us = 0;  ///< Of one call.
  std::optional<double> clock_mhz;
  std::vector<std::string> throttle_reasons;
};

/// Times one implementation in one mode. docs/method.md describes the modes.
class Timer {
 public:
  /// In the modes that use a graph, it throws an unsupported error if capture fails. `restore`
  /// gives the sets unspoilt inputs. With it, a sample has one call for each set.
  Timer(Rig& rig, Implementation& impl, std::span<const Call> sets, Timing timing, int64_t calls,
        std::function<void()> restore = {});

  /// Runs without a gate for a few milliseconds. In host mode it also settles the number of calls.
  void warm_up();

  /// Overrides what warm_up() settled. In the other modes `calls` must be the number given before.
  void set_plain_calls(int64_t calls) { calls_ = calls; }

  /// Nothing if the host was held up for so long that the gate gave up.
  std::optional<Sample> sample();

  /// For a graph that is too large to be queued behind the gate. False if the mode has no graph.
  bool go_without_gate();

  /// In host mode, a sample then lasts until the work on every stream is done.
  void join_streams() { joins_streams_ = timing_ == Timing::host; }

  /// Puts the calls of one sample on the stream.
  void enqueue();

  [[nodiscard]] bool restores() const { return static_cast<bool>(restore_); }
  void restore() const {
    if (restore_) restore_();
  }

  [[nodiscard]] int64_t calls() const { return calls_; }

 private:
  Rig& rig_;
  Implementation& impl_;
  int64_t sets_;
  Timing timing_;
  int64_t calls_;
  std::function<void()> restore_;
  bool joins_streams_ = false;
  bool uses_gate_ = true;
  Event start_;
  Event stop_;
};

}  // namespace warpgauge
