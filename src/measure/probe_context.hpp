#pragma once

// What a probe works with. A probe is a benchmark that has no inputs and outputs to declare: it
// takes readings, and one case of it gives many rows.

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/curve.hpp"
#include "core/error.hpp"
#include "measure/rig.hpp"
#include "measure/spec/benchmark.hpp"
#include "measure/spec/settings.hpp"

namespace warpgauge {

/// What the machine code says about a kernel. The default suits a probe that times no instruction.
struct Proof {
  Status status = Status::ok;
  std::string reason;
  std::string sass;
};

/// The figures of one row.
struct Reading {
  std::string primary;  ///< Its metric is the median of the samples. Empty for plain facts.
  std::vector<double> samples;
  Metrics metrics;
  std::vector<std::string> notes;

  [[nodiscard]] double median() const;
};

/// Thrown where a probe's kernel did not do its work. The row is `wrong`.
struct WrongResult : Error {
  explicit WrongResult(const std::string& what) : Error(ErrorKind::failed, what) {}
};

class ProbeContext {
 public:
  /// `on_progress` is called before each row.
  ProbeContext(Rig& rig, const Benchmark& benchmark, Params params, Settings settings,
               std::function<void()> on_progress);

  [[nodiscard]] Rig& rig() { return rig_; }
  [[nodiscard]] cudaStream_t stream() const { return rig_.stream.get(); }
  [[nodiscard]] const DeviceInfo& device() const { return rig_.device; }
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const Params& params() const { return params_; }

  /// The values of a swept parameter: the user's, or else all its choices or the usual ones.
  [[nodiscard]] std::vector<std::string> choices(std::string_view name) const;
  [[nodiscard]] std::vector<int64_t> integers(std::string_view name,
                                              std::vector<int64_t> usual) const;

  /// The same for "size_bytes", where the settings may change the range and the steps.
  [[nodiscard]] std::vector<int64_t> sizes(int64_t first, int64_t last, int64_t per_octave) const;

  /// Calls `take` once to warm up, and then for each sample.
  Reading sample(const std::string& primary, const std::function<double()>& take) const;

  /// Zeroed host memory for a kernel to leave its readings in, until the next call.
  template <class T>
  std::span<T> readout(size_t count = 1) {
    return {reinterpret_cast<T*>(zeroed_readout(count * sizeof(T))), count};
  }

  /// Tells the supervisor that a long step has not hung.
  void report_progress() const { on_progress_(); }

  /// Measured, and measured again whenever NVML sees a change.
  double clock_mhz();

  /// Adds a row. It calls `read` unless the proof failed, and turns an error there into a status.
  /// It gives the metrics if there are any. Cycles get their nanoseconds.
  std::optional<Metrics> row(const Params& at, const Proof& proof,
                             const std::function<Reading()>& read);

  /// A row for each of `xs`, or one for all if the proof failed. It gives the primary metric of
  /// those that have one.
  Curve curve(const Params& series, const std::string& axis, const std::vector<int64_t>& xs,
              const Proof& proof, const std::function<Reading(int64_t)>& read);

  /// Adds a row that is inferred from the earlier ones, and is unverified if they are.
  void finding(const Params& series, const std::string& name, const std::string& text,
               Metrics metrics);

  /// "32.0 cycles (16.2 ns)".
  std::string describe_cycles(double cycles);

  std::vector<Result> finish();

 private:
  Result& begin_row(const Params& at);
  void add_nanoseconds(Metrics& metrics);
  std::byte* zeroed_readout(size_t size_bytes);

  Rig& rig_;
  const Benchmark& benchmark_;
  Params params_;
  Settings settings_;
  std::function<void()> on_progress_;
  std::vector<Result> rows_;
  std::optional<PinnedBuffer> readout_;
  size_t readout_bytes_ = 0;
  std::optional<double> clock_mhz_;
  std::optional<double> reported_clock_mhz_;
};

/// Runs one case of a probe.
std::vector<Result> run_probe(Rig& rig, const Benchmark& benchmark, const Params& params,
                              const Settings& settings, const std::function<void()>& on_progress);

}  // namespace warpgauge
