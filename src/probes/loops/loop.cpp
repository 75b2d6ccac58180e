#include "probes/loops/loop.hpp"

#include <fmt/ranges.h>

#include <span>

#include "core/format.hpp"

namespace warpgauge::loops {
namespace {

constexpr const char* kPreamble = R"(
struct Job { const void* values; void* scratch; void* outputs; void* cycles; int rounds, laps, setting; };
extern __shared__ __align__(1024) char shared_pool[];
)";

// All of a kernel is one statement of PTX, so only the assembler can rearrange it. A barrier
// follows the first reading of the clock, since busy warps would keep the others from getting to
// it. Two come before the last reading, since a warp that has arrived at one can still read the
// clock before it waits.
constexpr const char* kKernel = R"(
extern "C" __global__ void __launch_bounds__({threads}, 1) {name}(const Job job) {{
  asm volatile("{{ .reg .b64 values, scratch, outputs, cycles, start, end, wide;\n"
    ".reg .b32 laps, left, setting, tid, lane, block, gid, pool, tmp; .reg .pred flag;\n"
    "cvta.to.global.u64 values, %0; cvta.to.global.u64 scratch, %1; cvta.to.global.u64 outputs, %2;\n"
    "mov.b32 laps, %5; mov.b32 setting, %6; mov.b32 pool, %7;\n"
    "mov.u32 tid, %%tid.x; and.b32 lane, tid, 31; mov.u32 block, %%ctaid.x;\n"
    "mov.u32 tmp, %%ntid.x; mad.lo.u32 gid, block, tmp, tid;\n"
    {setup}
    "LAP: .pragma \"nounroll\"; mov.b32 left, %4; barrier.sync.aligned 0; mov.u64 start, %%clock64;\n"
    "barrier.sync.aligned 0;\n"
    "ROUND: .pragma \"nounroll\";\n"
    {round}
    "sub.s32 left, left, 1; setp.gt.s32 flag, left, 0; @flag bra.uni ROUND;\n"
    "barrier.sync.aligned 0; barrier.sync.aligned 0; mov.u64 end, %%clock64;\n"
    "sub.s32 laps, laps, 1; setp.gt.s32 flag, laps, 0; @flag bra.uni LAP;\n"
    {finish}
    "sub.s64 end, end, start; mad.wide.u32 cycles, block, 8, %3; setp.eq.u32 flag, tid, 0;\n"
    "@flag st.b64 [cycles], end; }}"
    :: "l"(job.values), "l"(job.scratch), "l"(job.outputs), "l"(job.cycles), "r"(job.rounds),
       "r"(job.laps), "r"(job.setting), "r"((unsigned)__cvta_generic_to_shared(shared_pool))
    : "memory");
}}
)";

/// As a string of C within an asm statement.
std::string literal(const std::string& ptx) {
  std::string text = "\"";
  for (const unsigned char c : ptx) {
    if (c == '%') {
      text += "%%";
    } else if (c < ' ' || c > '~' || c == '"' || c == '\\' || c == '?') {
      text += fmt::format("\\{:03o}", c);
    } else {
      text += static_cast<char>(c);
    }
  }
  return text + "\\n\"";
}

std::string kernel_source(const Loop& loop, const std::string& name, size_t steps) {
  const std::string round =
      fmt::format("{}\n{}\n{}", loop.before_steps,
                  fmt::join(std::span(loop.steps).first(steps), "\n"), loop.after_steps);
  return fmt::format(fmt::runtime(kKernel), fmt::arg("threads", loop.most_threads),
                     fmt::arg("name", name), fmt::arg("setup", literal(loop.setup)),
                     fmt::arg("round", literal(round)), fmt::arg("finish", literal(loop.finish)));
}

std::vector<LoopFamily>& families() {
  static std::vector<LoopFamily> registered;
  return registered;
}

}  // namespace

std::string source_of(const Loop& loop, const std::string& name) {
  return kernel_source(loop, name + "_short", loop.short_steps()) +
         kernel_source(loop, name + "_long", loop.steps.size());
}

std::string source_preamble() { return kPreamble; }

LoopFamily::LoopFamily(std::string family_name, std::function<std::vector<Loop>()> make_loops)
    : name(std::move(family_name)), make(std::move(make_loops)) {
  families().push_back(*this);
}

const std::vector<LoopFamily>& LoopFamily::all() { return families(); }

}  // namespace warpgauge::loops
