#pragma once

// The calls that are made to check an implementation, before and after it is timed.

#include <optional>

#include "measure/case_buffers.hpp"
#include "measure/timing/timer.hpp"

namespace warpgauge {

class Checks {
 public:
  /// `user` is null for a benchmark of ours.
  Checks(Rig& rig, const Problem& problem, CaseBuffers& buffers, UserCase* user,
         Implementation& impl, Author author)
      : rig_(rig),
        problem_(problem),
        buffers_(buffers),
        user_(user),
        impl_(impl),
        author_(author) {}

  std::optional<Flaw> before_timing();

  /// Of the very calls that were timed, on fresh inputs, at both ends of the rotation.
  std::optional<Flaw> after_timing(Timer& timer);

  /// Whether every call so far has waited for the GPU, or launched more than a stream can queue.
  [[nodiscard]] bool was_never_queued() const { return !was_queued_; }

 private:
  std::optional<Flaw> one_call(Pattern pattern);
  std::optional<Flaw> judge(int64_t set);

  Rig& rig_;
  const Problem& problem_;
  CaseBuffers& buffers_;
  UserCase* user_;
  Implementation& impl_;
  Author author_;
  bool was_queued_ = false;
};

}  // namespace warpgauge
