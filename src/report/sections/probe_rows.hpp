#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/result.hpp"
#include "report/document/notes.hpp"
#include "results/grouping.hpp"

namespace warpgauge::report {

/// The rows of one probe by kind, and what they have in common, which a report says only once.
class ProbeRows {
 public:
  explicit ProbeRows(const BenchmarkRows& benchmark);

  /// Each holds the points of one metric along one axis, at two places or more.
  [[nodiscard]] const std::vector<Rows>& curves() const { return curves_; }

  /// With figures, but on no curve. A point that cannot be drawn is here.
  [[nodiscard]] const Rows& plain() const { return plain_; }

  [[nodiscard]] const Rows& findings() const { return findings_; }
  [[nodiscard]] const Rows& without_figures() const { return without_figures_; }

  /// The parameters and settings that set a row apart from the others.
  [[nodiscard]] Params own_params(const Result& row) const;

  /// The notes that not every row has.
  [[nodiscard]] std::vector<Note> own_notes(const Result& row) const;

  [[nodiscard]] bool shows(std::string_view metric_name) const;

  /// "access=read; at 1,980 MHz", with the notes that every row has and that are no warnings.
  [[nodiscard]] std::string describe_shared() const;

  /// The warnings that every row has: "unverified".
  [[nodiscard]] std::string shared_warnings() const;

 private:
  void find_shared(const Rows& rows);
  void find_clock(const Rows& rows);

  std::vector<Rows> curves_;
  Rows plain_;
  Rows findings_;
  Rows without_figures_;
  Params shared_params_;
  std::vector<Note> shared_notes_;
  std::string clock_;
  bool shows_clock_ = true;
};

}  // namespace warpgauge::report
