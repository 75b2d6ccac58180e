#include "run/ceiling_plan.hpp"

#include <algorithm>
#include <set>

#include "measure/ceilings.hpp"
#include "run/catalogue.hpp"

namespace warpgauge {

std::vector<Case> plan_ceilings(const std::vector<Case>& cases, int64_t memory_bytes) {
  std::vector<Cost> costs;
  for (const Case& planned : cases) {
    if (planned.benchmark->primary == metric::kTime)
      costs.push_back(planned.benchmark->problem(planned.params).cost);
  }
  return plan_ceilings_for(costs, memory_bytes);
}

std::vector<Case> plan_ceilings_for(const std::vector<Cost>& costs, int64_t memory_bytes) {
  bool moves_bytes = false;
  std::set<std::string> units;
  for (const Cost& cost : costs) {
    moves_bytes = moves_bytes || cost.read_bytes + cost.written_bytes > 0;
    if (cost.flops > 0) units.insert(cost.unit);
  }
  std::vector<Case> ceilings;
  const auto add = [&](const Benchmark& benchmark, const Params& params) {
    ceilings.push_back({&benchmark,
                        benchmark.complete(params),
                        to_string(SizeClass::quick),
                        {},
                        benchmark.impls()});
  };
  const Benchmark& dram = find_benchmark(kDramBenchmark);
  for (Params params :
       moves_bytes ? dram.sizes.by_class(SizeClass::quick, {}) : std::vector<Params>{}) {
    params.set("size_bytes",
               std::min(dram.complete(params).integer("size_bytes"), memory_bytes / 4));
    add(dram, params);
  }
  const Benchmark& fma = find_benchmark(kFmaBenchmark);
  for (const DType dtype : fma.dtypes) {
    if (units.contains(to_string(dtype))) add(fma, {{"dtype", to_string(dtype)}});
  }
  for (const std::string& unit : units) {
    if (unit.starts_with(kTensorPrefix))
      add(find_benchmark(kTensorBenchmark), {{"type", unit.substr(kTensorPrefix.size())}});
  }
  return ceilings;
}

}  // namespace warpgauge
