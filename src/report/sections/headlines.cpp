#include "report/sections/headlines.hpp"

#include <algorithm>
#include <array>

#include "core/ceiling_rows.hpp"
#include "report/document/figures.hpp"
#include "report/document/language.hpp"
#include "report/document/quantities.hpp"

namespace warpgauge::report {
namespace {

/// The rows of `benchmark` in which `parameter` is `value`.
struct Source {
  const char* label;
  const char* benchmark;
  const char* parameter;
  const char* value;
  const char* metric;
};

/// Where two have one label, the better figure is shown.
constexpr std::array kSources{
    Source{"DRAM read", kDramBenchmark, "mix", "read", metric::kBandwidth},
    Source{"DRAM copy", kDramBenchmark, "mix", "copy", metric::kBandwidth},
    Source{"L2 read", "memory/bandwidth", kFindingParameter, "l2_rate", metric::kBandwidth},
    Source{"Host to card", "transfer/host_copy", kFindingParameter, "pinned", "to_device_gbs"},
    Source{"fp32", kFmaBenchmark, "dtype", "fp32", metric::kFlops},
    Source{"fp64", kFmaBenchmark, "dtype", "fp64", metric::kFlops},
    Source{"fp16", kFmaBenchmark, "dtype", "fp16", metric::kFlops},
    Source{"int8", kFmaBenchmark, "dtype", "int8", metric::kOps},
    Source{"Tensor fp16", kTensorBenchmark, "type", "fp16", metric::kFlops},
    Source{"Tensor fp16", "tensor/mma", "form", "m16n8k16.f32.f16", metric::kFlops},
    Source{"Tensor fp16", "tensor/wgmma", "types", "f32.f16", metric::kFlops},
    Source{"Tensor fp16, fp16 sums", kTensorBenchmark, "type", "fp16_acc16", metric::kFlops},
    Source{"Tensor bf16", kTensorBenchmark, "type", "bf16", metric::kFlops},
    Source{"Tensor tf32", kTensorBenchmark, "type", "tf32", metric::kFlops},
    Source{"Tensor fp64", kTensorBenchmark, "type", "fp64", metric::kFlops},
    Source{"Tensor fp8", kTensorBenchmark, "type", "fp8", metric::kFlops},
    Source{"Tensor int8", kTensorBenchmark, "type", "int8", metric::kOps},
    Source{"Tensor int4", kTensorBenchmark, "type", "int4", metric::kOps},
    Source{"L1 latency", "memory/latency", kFindingParameter, "l1", metric::kLatency},
    Source{"DRAM latency", "memory/latency", kFindingParameter, "dram", metric::kLatency},
};

Rows rows_from(const Source& source, const RunRows& run) {
  Rows rows;
  const auto benchmark = std::ranges::find(run.benchmarks, source.benchmark, &BenchmarkRows::name);
  if (benchmark == run.benchmarks.end()) return rows;
  for (const Result* row : benchmark->rows) {
    const Value* value = row->params.find(source.parameter);
    const bool counts = benchmark->kind == BenchmarkKind::ceiling
                            ? sets_ceiling(*row, run.l2_bytes())
                            : row->was_measured();
    if (counts && value != nullptr && to_string(*value) == source.value) rows.push_back(row);
  }
  return rows;
}

}  // namespace

std::string Headline::format(double value) const {
  const std::string_view name = metric;
  if (value < 1e3 || (name != metric::kFlops && name != metric::kOps))
    return format_quantity(name, value);
  return format_number(value / 1e3) + (name == metric::kOps ? " TOP/s" : " TFLOP/s");
}

std::vector<Headline> headlines_of(const std::vector<const RunRows*>& runs) {
  std::vector<Headline> headlines;
  for (const Source& source : kSources) {
    const bool lower_is_better = std::string_view(source.metric) == metric::kLatency;
    for (const RunRows* run : runs) {
      for (const Result* row : rows_from(source, *run)) {
        const auto figure = row->find_metric(source.metric);
        if (!figure) continue;
        const Headline found{tr(source.label), source.metric, *figure, run, row};
        if (headlines.empty() || headlines.back().label != found.label) {
          headlines.push_back(found);
        } else if (const double best = headlines.back().figure;
                   lower_is_better ? *figure < best : *figure > best) {
          headlines.back() = found;
        }
      }
    }
  }
  return headlines;
}

}  // namespace warpgauge::report
