#pragma once

// The health check of one GPU: what was read, and what was made of it.

#include <string>
#include <string_view>
#include <vector>

#include "core/result.hpp"

namespace warpgauge::health {

/// In rising order, so a GPU's grade is the greatest of its parts'. A part that the card does not
/// have is absent.
enum class Grade { absent, pass, warn, untested, fail };

std::string to_string(Grade grade);
Grade parse_grade(std::string_view text);

struct Finding {
  std::string part;
  Grade grade = Grade::untested;
  std::string evidence;
};

struct Checkup {
  RunInfo run;  ///< Its device has no SMs if CUDA could not describe it.
  std::vector<Result> rows;
  std::string obstacle;  ///< Why some or all of the readings were not taken.
  bool is_lost = false;  ///< The obstacle is a fault of the card's.
  double soak_s = 0;     ///< As asked for.
  std::vector<Finding> findings;

  /// Untested until it has findings.
  [[nodiscard]] Grade grade() const;
};

}  // namespace warpgauge::health
