#pragma once

// What a kernel takes of the card: registers, occupancy, DRAM traffic and energy.

#include <vector>

#include "report/document/document.hpp"
#include "report/document/notes.hpp"
#include "results/grouping.hpp"

namespace warpgauge::report {

/// The last columns of a kernel's table: the resources that its rows have, and then the notes.
class Resources {
 public:
  explicit Resources(const BenchmarkRows& benchmark);

  void end_columns(Table& table) const;
  void end_row(Row& row, const Result& result, Legend& legend) const;

  /// Registers and theoretical occupancy, for a benchmark whose own table leaves them out. Every
  /// kernel of ours has them, so they widen a table only beside tiers or an achieved occupancy.
  [[nodiscard]] Table left_out(RowGroup (*heading)(const Case&)) const;

 private:
  const BenchmarkRows* benchmark_;
  bool shows_occupancy_ = false;
  std::vector<size_t> shown_;
};

}  // namespace warpgauge::report
