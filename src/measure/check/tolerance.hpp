#pragma once

#include <optional>

#include "measure/spec/problem.hpp"

namespace warpgauge {

/// An element passes if it is within atol + rtol x the largest of: the expected magnitude, the
/// scale that the reference gives for it, and `smallest_normal`.
struct Tolerance {
  double rtol = 0;
  double atol = 0;
  double smallest_normal = 0;  ///< Below it, a type's steps stop shrinking.
  /// In place of `rtol` for half of the elements, since roundings seldom all fall one way.
  double usual_rtol = 0;
};

/// What `--set rtol=,atol=` gave. They apply to outputs that need not be exact.
struct ToleranceOverride {
  std::optional<double> rtol;
  std::optional<double> atol;
};

/// Whose code is checked. Ours is held to the roundings that it is known to make.
enum class Author { us, others };

Tolerance tolerance_for(const Output& output, const ToleranceOverride& user = {},
                        Author author = Author::us);

}  // namespace warpgauge
