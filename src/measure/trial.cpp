#include "measure/trial.hpp"

#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <cmath>
#include <list>
#include <utility>

#include "core/error.hpp"
#include "core/peer_libraries.hpp"
#include "gpu/host/check.hpp"
#include "gpu/host/devices.hpp"
#include "gpu/host/occupancy.hpp"
#include "measure/blank_row.hpp"
#include "measure/case_buffers.hpp"
#include "measure/check/corner.hpp"
#include "measure/checks.hpp"
#include "measure/timing/candidates.hpp"
#include "measure/timing/counted.hpp"
#include "measure/timing/energy.hpp"
#include "measure/timing/sampling.hpp"
#include "measure/timing/surroundings.hpp"
#include "measure/timing/timer.hpp"

namespace warpgauge {
namespace {

/// Each of these in a row is a stall of the host for the whole of the gate's timeout.
constexpr int kMostGateFailures = 5;

struct Entrant {
  Result row;
  std::unique_ptr<Implementation> impl;  ///< Null once it is out.
  std::unique_ptr<Timer> timer;
  std::vector<Sample> samples;
  bool waits_on_host = false;
  double compile_ms = 0;
  double measure_ms = 0;

  void count_as_compiling(const Stopwatch& stopwatch) {
    compile_ms += stopwatch.elapsed_ms();
    measure_ms -= stopwatch.elapsed_ms();
  }

  void drop(Status status, std::string reason) {
    row.status = status;
    row.reason = std::move(reason);
    timer.reset();
    impl.reset();
  }

  void drop_for(const std::optional<Flaw>& flaw) {
    if (!flaw) return;
    row.mismatch = flaw->mismatch;
    drop(Status::wrong, flaw->reason);
  }
};

/// Both follow from the type and the card, whichever library multiplies.
void flag_arithmetic(Result& row) {
  constexpr int kFirstWithoutInt4 = 90;
  const Value* dtype = row.params.find("dtype");
  if (dtype == nullptr || row.role == ImplRole::user) return;
  if (to_string(*dtype) == to_string(DType::fp32_via_fp16)) row.flags.insert(RowFlag::lossy);
  if (to_string(*dtype) == to_string(DType::int4) && current_gpu().capability >= kFirstWithoutInt4)
    row.flags.insert(RowFlag::emulated);
}

class Trial {
 public:
  Trial(Rig& rig, TrialHost& host, const TrialCase& what, const Settings& settings)
      : rig_(rig),
        host_(host),
        what_(what),
        settings_(settings),
        timing_(settings.timing),
        problem_(what.benchmark.problem(what.params)) {
    for (const std::string& name : what.impls) {
      Entrant& entrant = entrants_.emplace_back();
      entrant.row = blank_row(what.benchmark, name, what.params, settings.changed);
      entrant.row.timing = to_string(timing_);
      attempt(entrant, [&] { entrant.impl = host_.create(name); });
      entrant.compile_ms = std::exchange(entrant.measure_ms, 0);
    }
  }

  std::vector<Result> run() {
    allocate();
    for_each([&](Entrant& entrant) { keep_fastest_candidate(entrant); });
    for_each([&](Entrant& entrant) { first_call(entrant); });
    for_each([&](Entrant& entrant) { check_before(entrant); });
    for_each([&](Entrant& entrant) { add_occupancy(entrant); });
    if (settings_.corner) for_each([&](Entrant& entrant) { add_corner(entrant); });
    if (settings_.profile) {
      for_each([&](Entrant& entrant) { profile(entrant); });
    } else if (buffers_) {
      start_timers();
      take_samples();
      if (settings_.energy) for_each([&](Entrant& entrant) { add_energy(entrant); });
      if (settings_.counters) for_each([&](Entrant& entrant) { count(entrant); });
      for_each([&](Entrant& entrant) { check_after(entrant); });
    }
    return finish();
  }

  void rehearse() {
    allocate();
    for_each([&](Entrant& entrant) { first_call(entrant); });
  }

 private:
  /// Runs one step of one implementation, and turns what goes wrong in it into its row.
  void attempt(Entrant& entrant, const std::function<void()>& step) {
    host_.announce(entrant.row.impl);
    const Stopwatch stopwatch;
    try {
      step();
      rig_.stream.synchronize();
    } catch (const Error& error) {
      if (!context_is_alive()) throw;
      entrant.drop(status_of(error.kind()), error.what());
    }
    entrant.measure_ms += stopwatch.elapsed_ms();
    host_.announce("");
  }

  void for_each(const std::function<void(Entrant&)>& step) {
    for (Entrant& entrant : entrants_) {
      if (entrant.impl) attempt(entrant, [&] { step(entrant); });
    }
  }

  void allocate() {
    CaseBuffers::Needs needs{.outputs = false};
    bool anyone = false;
    for (Entrant& entrant : entrants_) {
      if (!entrant.impl) continue;
      const Implementation::Traits traits = entrant.impl->traits();
      needs.workspace_bytes = std::max(needs.workspace_bytes, traits.workspace_bytes);
      needs.outputs = needs.outputs || !traits.allocates_outputs;
      if (traits.repacking.launch) needs.repacking = traits.repacking;
      entrant.row.notes = traits.notes;
      anyone = true;
    }
    if (!anyone) return;
    // Peers need room for their own outputs and temporaries beside the sets.
    const MemoryInfo memory = memory_info();
    const int64_t spare_bytes = memory.total_bytes / 4;
    const int64_t free_bytes = memory.free_bytes + rig_.arena.size_bytes();
    if (free_bytes < 3 * spare_bytes || problem_.footprint_bytes() > spare_bytes / 2)
      host_.release_memory();
    const int64_t share_bytes = (memory_info().free_bytes + rig_.arena.size_bytes()) / 4;
    const auto plan = has_users_code() ? plan_users_rotation : plan_rotation;
    rotation_ = plan(problem_, timing_, current_gpu().l2_bytes, share_bytes);
    if (settings_.iterations) rotation_ = rotation_.dividing(*settings_.iterations);
    needs.sets = rotation_.sets;
    needs.user = what_.user;
    try {
      buffers_ = std::make_unique<CaseBuffers>(rig_, problem_, settings_, needs);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::out_of_memory) throw;
      for (Entrant& entrant : entrants_) {
        if (entrant.impl) entrant.drop(Status::out_of_memory, error.what());
      }
    }
  }

  void keep_fastest_candidate(Entrant& entrant) {
    std::vector<std::unique_ptr<Implementation>> field = entrant.impl->candidates();
    if (field.empty()) return;
    const Stopwatch stopwatch;
    field.insert(field.begin(), std::move(entrant.impl));
    buffers_->fill_all();
    const size_t place = find_fastest(rig_, field, buffers_->calls(), timing_, rotation_.calls);
    entrant.impl = std::move(field[place]);
    entrant.row.notes = entrant.impl->traits().notes;
    entrant.row.metrics[metric::kCandidates] = static_cast<double>(field.size());
    entrant.count_as_compiling(stopwatch);
  }

  const Call& bind_first_set(Entrant& entrant) {
    entrant.impl->bind({buffers_->calls().data(), 1});
    return buffers_->calls().front();
  }

  /// Compiling, autotuning and loading all wait for the GPU, so they happen outside any gate.
  void first_call(Entrant& entrant) {
    buffers_->arm();
    buffers_->fill(0);
    buffers_->poison(bind_first_set(entrant));
    rig_.stream.synchronize();
    const Stopwatch stopwatch;
    entrant.impl->enqueue(1);
    warpgauge::check(cudaDeviceSynchronize(), "waiting for the GPU");
    entrant.count_as_compiling(stopwatch);
  }

  [[nodiscard]] bool has_users_code() const {
    return std::ranges::any_of(
        entrants_, [](const Entrant& entrant) { return entrant.row.role == ImplRole::user; });
  }

  Checks checks_of(Entrant& entrant) {
    const PeerLibrary* library = find_peer_library(entrant.row.impl);
    const bool is_ours =
        library != nullptr ? library->is_our_code : entrant.row.role == ImplRole::ours;
    return {rig_,       problem_,      *buffers_,
            what_.user, *entrant.impl, is_ours ? Author::us : Author::others};
  }

  void check_before(Entrant& entrant) {
    Checks checks = checks_of(entrant);
    entrant.drop_for(checks.before_timing());
    entrant.waits_on_host = checks.was_never_queued();
  }

  void check_after(Entrant& entrant) {
    entrant.drop_for(checks_of(entrant).after_timing(*entrant.timer));
  }

  /// The bytes of a user's function say little about its time.
  void shorten_samples(Entrant& entrant) {
    constexpr double kLongestSampleMs = 25;
    bind_first_set(entrant);
    buffers_->fill(0);
    rig_.stream.synchronize();
    const Stopwatch stopwatch;
    entrant.impl->enqueue(1);
    rig_.stream.synchronize();
    rotation_ =
        rotation_.at_most(std::llround(std::max(2.0, kLongestSampleMs / stopwatch.elapsed_ms())));
    buffers_->keep_sets(rotation_.sets);
  }

  void add_occupancy(Entrant& entrant) {
    if (entrant.row.role != ImplRole::ours) return;
    bind_first_set(entrant);
    if (const auto use = find_occupancy(rig_.stream.get(), [&] { entrant.impl->enqueue(1); })) {
      entrant.row.metrics[metric::kRegisters] = use->registers_per_thread;
      entrant.row.metrics[metric::kOccupancy] = tidy(use->percent);
    }
  }

  void add_corner(Entrant& entrant) {
    bind_first_set(entrant);
    buffers_->fill_from_seed();
    entrant.impl->enqueue(1);
    entrant.row.corner = read_corner(entrant.impl->arguments(0).outputs.front(), rig_.stream);
  }

  void profile(Entrant& entrant) {
    bind_first_set(entrant);
    buffers_->fill(0);
    rig_.stream.synchronize();
    rig_.evictor.evict(rig_.stream.get());
    rig_.stream.synchronize();
    nvtxRangePushA("warpgauge");
    nvtxRangePushA(
        (what_.benchmark.name + " " + entrant.row.impl + " " + to_string(what_.params)).c_str());
    entrant.impl->enqueue(1);
    rig_.stream.synchronize();
    nvtxRangePop();
    nvtxRangePop();
    entrant.row.notes.emplace_back("profiled, not timed");
  }

  void start_timers() {
    if (what_.user != nullptr && !settings_.iterations)
      for_each([&](Entrant& entrant) { shorten_samples(entrant); });
    buffers_->fill_all();
    std::function<void()> restore;
    if (has_users_code() && problem_.works_in_place()) restore = [this] { buffers_->restore(); };
    std::string obstacle;
    const auto start = [&](Entrant& entrant) {
      if (!obstacle.empty() && timing_ != Timing::host) return;
      // Only a capture tells a call that waits from one with more launches than a stream holds.
      const bool tries_capture =
          entrant.impl->traits().survives_failed_capture && uses_graph(timing_);
      try {
        if (entrant.waits_on_host && timing_ != Timing::host && !tries_capture)
          throw unsupported_error("");
        entrant.timer = std::make_unique<Timer>(rig_, *entrant.impl, buffers_->calls(), timing_,
                                                rotation_.calls, restore);
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::unsupported) throw;
        obstacle = entrant.row.impl + " cannot be queued ahead: " +
                   (entrant.waits_on_host ? "it waits for the GPU" : error.what());
      }
    };
    for_each(start);
    if (!obstacle.empty()) {
      // Times from different modes cannot be compared, so the whole case changes mode.
      timing_ = Timing::host;
      for (Entrant& entrant : entrants_) {
        entrant.row.asked_timing = std::exchange(entrant.row.timing, to_string(timing_));
        entrant.row.notes.push_back("timed in host mode, since " + obstacle);
      }
      for_each(start);
    }
    for_each([&](Entrant& entrant) { warm_up(*entrant.timer); });
  }

  void warm_up(Timer& timer) {
    // Two streams may share a queue of the GPU, and then the gate does not show stray work.
    if (has_users_code()) timer.join_streams();
    timer.warm_up();
    if (settings_.iterations) timer.set_plain_calls(rotation_.calls);
    calls_since_fill_ += timer.calls();
  }

  void take_sample(Entrant& entrant) {
    if (problem_.works_in_place() && !entrant.timer->restores() &&
        calls_since_fill_ > problem_.calls_before_refill * rotation_.sets) {
      buffers_->fill_all();
      calls_since_fill_ = 0;
    }
    for (int failures = 0; failures < kMostGateFailures || entrant.timer->go_without_gate();
         ++failures) {
      calls_since_fill_ += entrant.timer->calls();
      if (const auto sample = entrant.timer->sample()) return entrant.samples.push_back(*sample);
    }
    throw unsupported_error("its calls cannot be queued behind a gate; try --timing host");
  }

  /// Each round starts with another implementation, so that none always follows the same one.
  void take_samples() {
    Settings sampling = settings_;
    if (problem_.budget_ms && settings_.changed.find("budget_ms") == nullptr)
      sampling.budget_ms = *problem_.budget_ms;
    const Stopwatch stopwatch;
    for (size_t round = 0;; ++round) {
      std::vector<Entrant*> running;
      std::vector<std::vector<double>> times_us;
      for (Entrant& entrant : entrants_) {
        if (!entrant.impl) continue;
        running.push_back(&entrant);
        if (!settings_.iterations) times_us.push_back(times_of(entrant.samples));
      }
      if (settings_.iterations ? std::cmp_equal(round * rotation_.calls, *settings_.iterations)
                               : have_enough(times_us, stopwatch.elapsed_ms(), sampling)) {
        return;
      }
      for (size_t i = 0; i < running.size(); ++i) {
        Entrant& entrant = *running[(round + i) % running.size()];
        attempt(entrant, [&] { take_sample(entrant); });
      }
    }
  }

  void add_energy(Entrant& entrant) {
    buffers_->fill_all();
    if (const auto energy_j =
            measure_energy_j(rig_, *entrant.timer, entrant.samples.back().time_us)) {
      entrant.row.metrics[metric::kEnergy] = *energy_j;
    } else {
      entrant.row.notes.emplace_back("NVML gives no energy for this card");
    }
  }

  void count(Entrant& entrant) {
    buffers_->fill_all();
    add_counters(rig_, *entrant.timer, timing_, entrant.row);
  }

  [[nodiscard]] bool has_users_tolerance() const {
    const auto is_inexact = [](const Output& out) { return tolerance_for(out).rtol > 0; };
    return (settings_.tolerance.rtol || settings_.tolerance.atol) &&
           (what_.user != nullptr || std::ranges::any_of(problem_.outputs, is_inexact));
  }

  std::vector<Result> finish() {
    std::vector<Result> rows;
    for (Entrant& entrant : entrants_) {
      Result& row = rows.emplace_back(std::move(entrant.row));
      if (has_users_tolerance()) row.notes.emplace_back("tolerance set by the user");
      row.notes.insert(row.notes.end(), problem_.notes.begin(), problem_.notes.end());
      if (row.status != Status::ok) row.metrics.clear();
      if (row.status != Status::ok || entrant.samples.empty()) continue;
      flag_arithmetic(row);
      summarise(entrant.samples, problem_.cost, what_.benchmark.primary, row);
      row.metrics[metric::kTimedCalls] =
          static_cast<double>(std::ssize(entrant.samples) * entrant.timer->calls());
      row.metrics[metric::kCompileCost] = entrant.compile_ms;
      row.metrics[metric::kMeasureCost] = entrant.measure_ms;
      if (buffers_->could_fail() || !has_users_tolerance()) continue;
      row.status = Status::unverified;
      row.reason = kCouldNotFail;
    }
    return rows;
  }

  Rig& rig_;
  TrialHost& host_;
  const TrialCase& what_;
  const Settings& settings_;
  Timing timing_;
  Problem problem_;
  Rotation rotation_;
  std::unique_ptr<CaseBuffers> buffers_;
  std::list<Entrant> entrants_;
  int64_t calls_since_fill_ = 0;
};

std::vector<Result> run_together_or_alone(Rig& rig, TrialHost& host, const TrialCase& what,
                                          const Settings& settings) {
  std::vector<Result> rows = Trial(rig, host, what, settings).run();
  // One that does not fit beside the others' outputs may fit alone.
  for (Result& row : rows) {
    if (row.status != Status::out_of_memory || rows.size() == 1) continue;
    const Settings same_mode(parse_timing(row.timing), settings.changed);
    const TrialCase alone{what.benchmark, what.params, {row.impl}, what.user};
    const std::string asked_timing = row.asked_timing;
    host.release_memory();
    row = Trial(rig, host, alone, same_mode).run().front();
    if (!asked_timing.empty()) row.asked_timing = asked_timing;
    if (row.status == Status::ok) row.notes.emplace_back("timed alone, for lack of memory");
  }
  return rows;
}

}  // namespace

std::vector<Result> run_trial(Rig& rig, TrialHost& host, const TrialCase& what,
                              const Settings& settings) {
  return marked_if_shared(rig.sensors,
                          [&] { return run_together_or_alone(rig, host, what, settings); });
}

void rehearse(Rig& rig, TrialHost& host, const TrialCase& what, const Settings& settings) {
  const Settings one_set(Timing::cold, settings.changed);
  Trial(rig, host, what, one_set).rehearse();
  host.release_memory();
  rig.arena.release();
}

}  // namespace warpgauge
