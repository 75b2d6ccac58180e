#pragma once

#include <optional>
#include <string>

#include "core/result.hpp"
#include "measure/check/findings.hpp"

namespace warpgauge {

/// The reason of a row that is `unverified` although it passed.
constexpr const char* kCouldNotFail = "the check could not have failed: zeros would pass it too";

/// Why an implementation is wrong.
struct Flaw {
  std::string reason;
  std::optional<Mismatch> mismatch;

  /// The same, with `words` before its reason.
  [[nodiscard]] Flaw after(const std::string& words) const { return {words + reason, mismatch}; }
};

/// Says where a tensor is wrong, by how much, and what the wrong elements have in common.
Flaw flaw_in(const std::string& tensor, const Shape& shape, const Findings& findings);

}  // namespace warpgauge
