#include "measure/blank_row.hpp"

#include "core/ceiling_rows.hpp"
#include "core/peer_libraries.hpp"

namespace warpgauge {

ImplRole role_of(const Benchmark& benchmark, const std::string& impl) {
  if (is_peer_name(impl)) return ImplRole::peer;
  return benchmark.find_native(impl) == nullptr ? ImplRole::user : ImplRole::ours;
}

Result blank_row(const Benchmark& benchmark, const std::string& impl, const Params& params,
                 const Params& settings) {
  return {.benchmark = benchmark.name,
          .impl = impl,
          .params = params,
          .settings = settings,
          .kind = is_ceiling_benchmark(benchmark.name) ? BenchmarkKind::ceiling
                  : benchmark.probe                    ? BenchmarkKind::probe
                                                       : BenchmarkKind::kernel,
          .role = role_of(benchmark, impl)};
}

}  // namespace warpgauge
