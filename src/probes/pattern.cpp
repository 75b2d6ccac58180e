#include "probes/pattern.hpp"

#include "gpu/host/check.hpp"
#include "probes/probe_kernel.hpp"

namespace warpgauge {
namespace {

const ProbeKernel kWrite("pattern", "write_words", {});
const ProbeKernel kCheck("pattern", "check_words", {});

void run(ProbeContext& context, const ProbeKernel& kernel, std::byte* data, int64_t size_bytes,
         int* is_wrong) {
  kernel.function().launch(context.stream(), {int64_t{8} * context.device().sms, 256},
                           PatternJob{reinterpret_cast<uint32_t*>(data), size_bytes / 4, is_wrong});
}

}  // namespace

void write_pattern(ProbeContext& context, std::byte* data, int64_t size_bytes) {
  run(context, kWrite, data, size_bytes, nullptr);
  context.rig().stream.synchronize();
}

void clear(ProbeContext& context, std::byte* data, int64_t size_bytes) {
  check(cudaMemsetAsync(data, 0, size_bytes, context.stream()), "clearing a buffer");
  context.rig().stream.synchronize();
}

void check_pattern(ProbeContext& context, std::byte* data, int64_t size_bytes) {
  int& is_wrong = context.readout<int>()[0];
  run(context, kCheck, data, size_bytes, &is_wrong);
  check_flag(context, is_wrong);
}

void check_flag(ProbeContext& context, const int& is_wrong) {
  context.rig().stream.synchronize();
  if (is_wrong != 0) throw WrongResult("the data that arrived is not the data that was sent");
}

}  // namespace warpgauge
