#include "probes/pattern.hpp"

#include "gpu/host/check.hpp"
#include "probes/probe_kernel.hpp"

namespace warpgauge {
namespace {

const ProbeKernel kWrite("pattern", "write_words", {});
const ProbeKernel kCheck("pattern", "check_words", {});

void run(Survey& survey, const ProbeKernel& kernel, std::byte* data, int64_t size_bytes,
         int* is_wrong) {
  kernel.function().launch(survey.stream(), {int64_t{8} * survey.device().sms, 256},
                           PatternJob{reinterpret_cast<uint32_t*>(data), size_bytes / 4, is_wrong});
}

}  // namespace

void write_pattern(Survey& survey, std::byte* data, int64_t size_bytes) {
  run(survey, kWrite, data, size_bytes, nullptr);
  survey.rig().stream.synchronize();
}

void clear(Survey& survey, std::byte* data, int64_t size_bytes) {
  check(cudaMemsetAsync(data, 0, size_bytes, survey.stream()), "clearing a buffer");
  survey.rig().stream.synchronize();
}

void check_pattern(Survey& survey, std::byte* data, int64_t size_bytes) {
  int& is_wrong = survey.readout<int>()[0];
  run(survey, kCheck, data, size_bytes, &is_wrong);
  check_flag(survey, is_wrong);
}

void check_flag(Survey& survey, const int& is_wrong) {
  survey.rig().stream.synchronize();
  if (is_wrong != 0) throw WrongResult("the data that arrived is not the data that was sent");
}

}  // namespace warpgauge
