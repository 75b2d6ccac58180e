#include "measure/entrant.hpp"

#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/error.hpp"
#include "core/peer_libraries.hpp"
#include "gpu/host/check.hpp"
#include "gpu/host/occupancy.hpp"
#include "measure/blank_row.hpp"
#include "measure/check/corner.hpp"
#include "measure/timing/candidates.hpp"
#include "measure/timing/counted.hpp"
#include "measure/timing/energy.hpp"
#include "measure/timing/sampling.hpp"

namespace warpgauge {
namespace {

/// Each of these in a row is a stall of the host for the whole of the gate's timeout.
constexpr int kMostGateFailures = 5;

/// Both follow from the type and the card, whichever library multiplies.
void flag_arithmetic(Result& row, const Cost& cost) {
  constexpr int kFirstWithoutInt4 = 90;
  const Value* dtype = row.params.find("dtype");
  if (dtype == nullptr || row.role == ImplRole::user) return;
  if (to_string(*dtype) == to_string(DType::fp32_via_fp16)) row.flags.insert(RowFlag::lossy);
  // 4-bit weights that are widened for 16-bit activations have the unit of those.
  if (cost.unit.ends_with(to_string(DType::int4)) && current_gpu().capability >= kFirstWithoutInt4)
    row.flags.insert(RowFlag::emulated);
}

void flag_cache(Result& row) {
  const PeerLibrary* library = row.role == ImplRole::peer ? find_peer_library(row.impl) : nullptr;
  if (library != nullptr && std::ranges::count(library->unpaged, row.benchmark) > 0)
    row.flags.insert(RowFlag::unpaged);
}

}  // namespace

Entrant::Entrant(Rig& rig, TrialHost& host, Stage& stage, const Settings& settings,
                 const std::string& impl)
    : rig_(rig),
      host_(host),
      stage_(stage),
      settings_(settings),
      timing_(settings.timing),
      row_(blank_row(stage.what.benchmark, impl, stage.what.params, settings.changed)) {
  // A user may give a function any name, even a peer's.
  if (stage.what.user != nullptr) row_.role = ImplRole::user;
  stage.has_users_code = stage.has_users_code || row_.role == ImplRole::user;
  row_.timing = to_string(timing_);
  attempt([&](Entrant&) { impl_ = host_.create(impl); });
  compile_ms_ = std::exchange(measure_ms_, 0);
}

void Entrant::attempt(const std::function<void(Entrant&)>& step) {
  if (row_.status != Status::ok) return;
  host_.announce(row_.impl);
  const Stopwatch stopwatch;
  try {
    step(*this);
    rig_.stream.synchronize();
  } catch (const Error& error) {
    if (!context_is_alive()) throw;
    drop(status_of(error.kind()), error.what());
  }
  measure_ms_ += stopwatch.elapsed_ms();
  host_.announce("");
}

void Entrant::drop(Status status, std::string reason) {
  row_.status = status;
  row_.reason = std::move(reason);
  timer_.reset();
  impl_.reset();
}

void Entrant::drop_for(const std::optional<Flaw>& flaw) {
  if (!flaw) return;
  row_.mismatch = flaw->mismatch;
  drop(Status::wrong, flaw->reason);
}

void Entrant::count_as_compiling(const Stopwatch& stopwatch) {
  compile_ms_ += stopwatch.elapsed_ms();
  measure_ms_ -= stopwatch.elapsed_ms();
}

void Entrant::ask_for_room(CaseBuffers::Needs& needs) {
  const Implementation::Traits traits = impl_->traits();
  needs.workspace_bytes = std::max(needs.workspace_bytes, traits.workspace_bytes);
  needs.outputs = needs.outputs || !traits.allocates_outputs;
  place_ = needs.prepared_bytes.size();
  needs.prepared_bytes.push_back(traits.prepared_bytes);
  if (row_.role != ImplRole::user) ++needs.sharing_inputs;
  row_.notes = traits.notes;
}

Seat& Entrant::seat() {
  if (!seat_) seat_.emplace(*stage_.buffers, place_, impl_->traits().prepares);
  return *seat_;
}

void Entrant::fill_all() {
  stage_.buffers->fill_all();
  seat().prepare_all(*impl_);
}

void Entrant::keep_fastest_candidate() {
  std::vector<std::unique_ptr<Implementation>> field = impl_->candidates();
  if (field.empty()) return;
  const Stopwatch stopwatch;
  fill_all();
  const std::span<const Call> sets = seat().calls();
  field.insert(field.begin(), std::move(impl_));
  impl_ = std::move(field[find_fastest(rig_, field, sets, timing_, stage_.rotation.calls)]);
  row_.notes = impl_->traits().notes;
  row_.metrics[metric::kCandidates] = static_cast<double>(field.size());
  count_as_compiling(stopwatch);
}

/// Compiling, autotuning and loading all wait for the GPU, so they happen outside any gate.
void Entrant::first_call() {
  stage_.buffers->arm();
  stage_.buffers->fill(0);
  stage_.buffers->poison(stage_.buffers->calls().front());
  rig_.stream.synchronize();
  const Stopwatch stopwatch;
  seat().take_first_set(*impl_);
  impl_->enqueue(1);
  check(cudaDeviceSynchronize(), "waiting for the GPU");
  count_as_compiling(stopwatch);
}

Checks Entrant::checks() {
  const PeerLibrary* library = find_peer_library(row_.impl);
  const bool is_ours = row_.role == ImplRole::ours ||
                       (row_.role == ImplRole::peer && library != nullptr && library->is_our_code);
  return {rig_,
          stage_,
          seat(),
          *impl_,
          is_ours ? Author::us : Author::others,
          row_.role != ImplRole::user};
}

void Entrant::check_before() {
  Checks before = checks();
  drop_for(before.before_timing());
  waits_on_host_ = before.was_never_queued();
}

void Entrant::check_after() { drop_for(checks().after_timing(*timer_)); }

/// The bytes of a user's function say little about its time.
void Entrant::shorten_samples() {
  constexpr double kLongestSampleMs = 25;
  if (stage_.what.user == nullptr) return;
  stage_.buffers->fill(0);
  seat().take_first_set(*impl_);
  rig_.stream.synchronize();
  const Stopwatch stopwatch;
  impl_->enqueue(1);
  rig_.stream.synchronize();
  stage_.rotation = stage_.rotation.at_most(
      std::llround(std::max(2.0, kLongestSampleMs / stopwatch.elapsed_ms())));
  stage_.buffers->keep_sets(stage_.rotation.sets);
}

void Entrant::add_occupancy() {
  if (row_.role != ImplRole::ours) return;
  seat().take_first_set(*impl_);
  if (const auto use = find_occupancy(rig_.stream.get(), [&] { impl_->enqueue(1); })) {
    row_.metrics[metric::kRegisters] = use->registers_per_thread;
    row_.metrics[metric::kOccupancy] = tidy(use->percent);
  }
}

void Entrant::add_corner() {
  stage_.buffers->fill_from_seed();
  seat().take_first_set(*impl_);
  impl_->enqueue(1);
  row_.corner = read_corner(impl_->arguments(0).outputs.front(), rig_.stream);
}

void Entrant::profile() {
  stage_.buffers->fill(0);
  seat().take_first_set(*impl_);
  rig_.stream.synchronize();
  rig_.evictor.evict(rig_.stream.get());
  rig_.stream.synchronize();
  nvtxRangePushA("warpgauge");
  nvtxRangePushA((row_.benchmark + " " + row_.impl + " " + to_string(row_.params)).c_str());
  impl_->enqueue(1);
  rig_.stream.synchronize();
  nvtxRangePop();
  nvtxRangePop();
  row_.notes.emplace_back("profiled, not timed");
}

std::string Entrant::obstacle(const std::string& cause) const {
  return row_.impl +
         " cannot be queued ahead: " + (waits_on_host_ ? "it waits for the GPU" : cause);
}

std::string Entrant::known_obstacle() const {
  return stage_.what.obstacle.empty() || !uses_graph(timing_) ? "" : obstacle(stage_.what.obstacle);
}

std::string Entrant::start_timer() {
  std::function<void()> restore;
  if (stage_.has_users_code && stage_.problem.works_in_place())
    restore = [this] { stage_.buffers->restore(); };
  // Only a capture tells a call that waits from one with more launches than a stream holds.
  const bool tries_capture = impl_->traits().survives_failed_capture && uses_graph(timing_);
  seat().prepare_all(*impl_);
  try {
    if (waits_on_host_ && timing_ != Timing::host && !tries_capture) throw unsupported_error("");
    timer_ = std::make_unique<Timer>(rig_, *impl_, seat().calls(), timing_, stage_.rotation.calls,
                                     restore);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unsupported) throw;
    return obstacle(error.what());
  }
  return {};
}

void Entrant::change_to_host_mode(const std::string& obstacle) {
  timing_ = Timing::host;
  row_.asked_timing = std::exchange(row_.timing, to_string(timing_));
  row_.notes.push_back("timed in host mode, since " + obstacle);
  attempt(&Entrant::start_timer);
}

void Entrant::warm_up() {
  // Two streams may share a queue of the GPU, and then the gate does not show stray work.
  if (stage_.has_users_code) timer_->join_streams();
  timer_->warm_up();
  if (settings_.iterations) timer_->set_plain_calls(stage_.rotation.calls);
  stage_.calls_since_fill += timer_->calls();
}

void Entrant::take_sample() {
  if (stage_.problem.works_in_place() && !timer_->restores() &&
      stage_.calls_since_fill > stage_.problem.calls_before_refill * stage_.rotation.sets) {
    stage_.buffers->fill_all();
    stage_.calls_since_fill = 0;
  }
  seat().prepare_all(*impl_);
  for (int failures = 0; failures < kMostGateFailures || timer_->go_without_gate(); ++failures) {
    stage_.calls_since_fill += timer_->calls();
    if (const auto sample = timer_->sample()) return samples_.push_back(*sample);
  }
  throw unsupported_error("its calls cannot be queued behind a gate; try --timing host");
}

void Entrant::add_energy() {
  fill_all();
  if (const auto energy_j = measure_energy_j(rig_, *timer_, samples_.back().time_us)) {
    row_.metrics[metric::kEnergy] = *energy_j;
  } else {
    row_.notes.emplace_back("NVML gives no energy for this card");
  }
}

void Entrant::count() {
  fill_all();
  add_counters(rig_, *timer_, timing_, row_);
}

bool Entrant::has_users_tolerance() const {
  const auto is_inexact = [](const Output& out) { return tolerance_for(out).rtol > 0; };
  return (settings_.tolerance.rtol || settings_.tolerance.atol) &&
         (stage_.what.user != nullptr || std::ranges::any_of(stage_.problem.outputs, is_inexact));
}

Result Entrant::finish() {
  const Problem& problem = stage_.problem;
  Result row = std::move(row_);
  if (has_users_tolerance()) row.notes.emplace_back("tolerance set by the user");
  row.notes.insert(row.notes.end(), problem.notes.begin(), problem.notes.end());
  if (row.status != Status::ok) row.metrics.clear();
  if (row.status != Status::ok || samples_.empty()) return row;
  flag_arithmetic(row, problem.cost);
  flag_cache(row);
  summarise(samples_, problem.cost, stage_.what.benchmark.primary, row);
  row.metrics[metric::kTimedCalls] = static_cast<double>(std::ssize(samples_) * timer_->calls());
  row.metrics[metric::kCompileCost] = compile_ms_;
  row.metrics[metric::kMeasureCost] = measure_ms_;
  if (!stage_.buffers->could_fail() && (has_users_tolerance() || stage_.buffers->is_loose())) {
    row.status = Status::unverified;
    row.reason = kCouldNotFail;
  }
  return row;
}

}  // namespace warpgauge
