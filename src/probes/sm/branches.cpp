// What a branch costs. Each path is eight dependent multiply-adds.

#include "core/format.hpp"
#include "measure/spec/axes.hpp"
#include "probes/loops/form.hpp"
#include "probes/loops/loop_timer.hpp"

namespace warpgauge::sm {
namespace {

constexpr int kPathLength = 8;
constexpr int kPaths = 32;
const std::vector<std::string> kKinds{"straight", "predicated", "uniform", "divergent", "switch"};

/// Each path has its own constant, or the assembler would make them one.
std::string path(int number, const std::string& guard = "") {
  std::string text;
  for (int i = 0; i < kPathLength; ++i)
    text += fmt::format("{} fma.rn.f32 x, x, a, {}.0;", guard, number + 1);
  return text;
}

std::string jump_table() {
  std::string targets;
  std::string paths;
  for (int i = 0; i < kPaths; ++i) {
    targets += fmt::format("{}PATH{}", i > 0 ? ", " : "", i);
    paths += fmt::format("PATH{}: {} bra JOIN;\n", i, path(i));
  }
  return fmt::format("{{ TABLE: .branchtargets {}; brx.idx way, TABLE;\n{} JOIN: }}", targets,
                     paths);
}

/// The assembler would predicate shorter paths.
std::string if_else() {
  return fmt::format("{{ @odd bra OTHER; {} bra JOIN; OTHER: {} JOIN: }}", path(0), path(1));
}

/// The setting is the number of ways. A uniform branch is the divergent one with a single way.
loops::Loop branch_loop(const std::string& kind) {
  loops::Loop loop{
      .label = kind,
      .setup =
          ".reg .f32 x, a; .reg .b32 way; .reg .pred odd; mad.wide.u32 values, lane, 8, values;"
          "ld.global.f32 x, [values]; ld.volatile.global.f32 a, [values + 256];"
          "rem.u32 way, lane, setting; setp.ne.u32 odd, way, 0;",
      .finish = "st.global.f32 [outputs], x;"};
  if (kind == "straight") {
    loop.steps.assign(12, path(0));
    loop.expected = fmt::format("{} FFMA, 0 BRA", kPathLength);
  } else if (kind == "predicated") {
    loop.steps.assign(12, path(0, "@odd") + path(1, "@!odd"));
    loop.expected = fmt::format("{} FFMA, 0 BRA", 2 * kPathLength);
  } else if (kind != "switch") {
    loop.steps.assign(12, if_else());
    loop.expected = fmt::format("{} FFMA, 2 BRA", 2 * kPathLength);
  } else {
    loop.steps.assign(3, jump_table());
    loop.expected = fmt::format("{} FFMA", kPaths * kPathLength);
  }
  return loop;
}

std::vector<loops::Loop> branch_loops(const std::vector<std::string>& kinds) {
  std::vector<loops::Loop> all(kinds.size());
  std::ranges::transform(kinds, all.begin(), branch_loop);
  return all;
}

void probe_branches(ProbeContext& context) {
  const std::vector<std::string> kinds = context.choices("kind");
  const loops::CompiledLoops loops = loops::compile(context, branch_loops(kinds));
  const std::vector<uint64_t> values = loops::chain_values({{"fma.rn.f32"}});
  for (size_t i = 0; i < kinds.size(); ++i) {
    const bool takes_any = kinds[i] == "switch";
    const int64_t own_ways = kinds[i] == "predicated" || kinds[i] == "divergent" ? 2 : 1;
    for (const int64_t ways :
         context.integers("ways", takes_any ? octaves(1, kPaths) : std::vector{own_ways})) {
      if (!takes_any && ways != own_ways) continue;
      context.row({{"kind", kinds[i]}, {"ways", ways}}, loops.proof(i), [&] {
        const auto timer = [&](int threads) {
          return loops::LoopTimer(context, loops, i, {1, threads, 1, static_cast<int>(ways)},
                                  values);
        };
        Reading reading = timer(kWarpSize).latency();
        reading.metrics["useful_fma_per_clock_per_sm"] =
            timer(1024).throughput(kPathLength).median();
        return reading;
      });
    }
  }
}

const loops::LoopFamily kFamily("sm/branches", [] { return branch_loops(kKinds); });

const Registration kBranches = register_probe(
    "sm/branches",
    "eight multiply-adds with no branch, predicated, and behind uniform and divergent branches",
    {swept("kind", kKinds), swept("ways", "that a warp's lanes go", {1, kPaths})}, probe_branches,
    true);

}  // namespace
}  // namespace warpgauge::sm
