#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/device_info.hpp"
#include "core/error.hpp"
#include "core/metrics.hpp"
#include "core/params.hpp"
#include "core/step_use.hpp"

namespace warpgauge {

/// The version of results.jsonl that this build writes, and the newest that it reads.
constexpr int kResultFormat = 1;

enum class Status { ok, wrong, unverified, unsupported, out_of_memory, timeout, crashed };

std::string to_string(Status status);
Status parse_status(std::string_view text);

/// Whether a row with this status makes the command exit with 1.
constexpr bool is_failure(Status status) {
  return status == Status::wrong || status == Status::timeout || status == Status::crashed;
}

/// The status of a row whose measurement threw.
constexpr Status status_of(ErrorKind kind) {
  if (kind == ErrorKind::unsupported) return Status::unsupported;
  return kind == ErrorKind::out_of_memory ? Status::out_of_memory : Status::crashed;
}

enum class BenchmarkKind {
  kernel,
  probe,    ///< Curves, tables and findings about the card.
  ceiling,  ///< One figure a case, which kernels are scored against.
};

/// Whose code an implementation is.
enum class ImplRole {
  ours,
  peer,  ///< What ours is measured against.
  user,  ///< A plugin, or a function that a user's program measures.
};

/// What changes the meaning of a row's figures.
enum class RowFlag {
  busy,          ///< Another process had the GPU.
  launch_bound,  ///< The ceilings allow less time than a launch takes.
  above_limit,   ///< A rate is past what the card can do.
  lossy,         ///< The operands are rounded to a narrower type.
  emulated,      ///< The card has no tensor cores for the type.
  unpaged,       ///< A peer read a KV cache without pages, which was gathered untimed.
};

using Metrics = std::map<std::string, double, std::less<>>;

/// The model that gave a case its shape, and what the dimensions are there.
struct Origin {
  std::string model;
  std::vector<std::string> dims;  ///< "tokens", "hidden".

  bool operator==(const Origin&) const = default;
};

/// Where a wrong output first differs from the reference.
struct Mismatch {
  std::string tensor;
  int64_t index = 0;
  double expected = 0;
  double found = 0;
  double max_error = 0;  ///< The largest absolute error in that tensor.
};

/// The case that a probe's row is one of many from.
struct WholeCase {
  Params params;     ///< As planned. The row's own add its place in the sweep.
  int64_t rows = 0;  ///< That the case gave.
};

/// The parameter that names a finding. It is no input, so `--set` does not take it.
constexpr const char* kFindingParameter = "finding";

/// One implementation on one case, or one point or finding of a probe.
struct Result {
  std::string run;        ///< RunInfo::id.
  std::string benchmark;  ///< "op/rms_norm".
  std::string impl;
  Params params;
  Params settings;  ///< What --set and --seed changed about the measurement: pdl, rtol, seed.
  std::string size_class;
  std::vector<Origin> origins;
  Status status = Status::ok;
  std::string reason;  ///< Why, for every status but ok.
  std::optional<Mismatch> mismatch;
  std::string timing;
  std::string asked_timing;  ///< Set only if the case could not be timed in the mode asked for.
  Metrics metrics;
  std::string primary;  ///< The metric that `samples` are of.
  std::string better;   ///< "lower" or "higher".
  std::vector<double> samples;
  std::vector<int64_t> throttled_samples;  ///< Indices into `samples`.
  std::vector<std::string> throttle_reasons;
  std::vector<std::string> notes;  ///< For people. What code needs to know has a field of its own.
  std::optional<WholeCase> whole;
  std::string axis;     ///< If the row is a point of a curve, the parameter that runs along it.
  std::string finding;  ///< If the row is inferred from others, what it says, for people.
  std::string sass;     ///< The machine code that was timed: "16 LDG.E.64, 1 BRA".
  std::vector<std::vector<double>> corner;  ///< With `--set corner=on`: of the first output.
  BenchmarkKind kind = BenchmarkKind::kernel;
  ImplRole role = ImplRole::ours;
  std::set<RowFlag> flags;
  std::string plugin;  ///< The value of --plugin that gave the implementation.
  std::vector<StepUse> steps;

  [[nodiscard]] std::optional<double> find_metric(std::string_view name) const;

  /// Whether its figures may be shown. Those of an unverified row come with their warning.
  [[nodiscard]] bool was_measured() const {
    return status == Status::ok || status == Status::unverified;
  }
};

inline bool is_peer(const Result& row) { return row.role == ImplRole::peer; }

/// Whether a user's program measured it. No command repeats such a row.
inline bool is_users_function(const Result& row) {
  return row.role == ImplRole::user && row.plugin.empty();
}

/// The command line that measures this row again.
std::string repeat_command(const Result& result);

/// Of a health check that was stopped before it was judged.
constexpr const char* kNoVerdict = "none";

/// How a health check ended, if it was no pass.
struct CheckOutcome {
  std::string verdict;  ///< "warn", "untested", "fail" or kNoVerdict.
  std::string evidence;
};

/// One start of the command on one GPU.
struct RunInfo {
  std::string id;
  std::string started;  ///< ISO 8601, UTC.
  std::vector<std::string> command;
  std::string version;
  std::string commit;
  std::string host;
  DeviceInfo device;
  Params software;  ///< Versions by name: driver, cuda_runtime, python, torch, triton.
  Params board;     ///< From a health check: NVML's index, pci_address, serial and vbios.
  std::optional<CheckOutcome> check;  ///< A results file has it in the run's row of type "check".

  [[nodiscard]] bool failed_check() const { return check && check->verdict == "fail"; }
};

/// The content of one or more results files.
struct ResultSet {
  std::vector<RunInfo> runs;
  std::vector<Result> results;
  std::vector<std::string> warnings;  ///< What the reader skipped.
};

}  // namespace warpgauge
