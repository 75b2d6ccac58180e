#include "gpu/device/launch.cuh"
#include "probes/pattern.hpp"
#include "probes/probe.cuh"

namespace warpgauge {

WG_PROBE_KERNEL write_words(const PatternJob job) {
  for (int64_t i = thread_in_grid(); i < job.count; i += threads_in_grid())
    job.words[i] = pattern_word(i);
}

WG_PROBE_KERNEL check_words(const PatternJob job) {
  uint32_t differences = 0;
  for (int64_t i = thread_in_grid(); i < job.count; i += threads_in_grid())
    differences |= job.words[i] ^ pattern_word(i);
  if (differences != 0) *job.is_wrong = 1;
}

}  // namespace warpgauge
