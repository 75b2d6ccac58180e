#include "report/sections/headlines.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/ceiling_rows.hpp"
#include "core/display.hpp"
#include "report/document/figures.hpp"
#include "report/document/language.hpp"
#include "report/document/quantities.hpp"
#include "results/references.hpp"
#include "results/sustained.hpp"

namespace warpgauge::report {
namespace {

struct Source : HeadlineRule {
  std::string_view benchmark;
};

constexpr std::array kCeilings{
    Source{{"DRAM read", "mix", "read", metric::kBandwidth}, kDramBenchmark},
    Source{{"DRAM copy", "mix", "copy", metric::kBandwidth}, kDramBenchmark},
    Source{{"fp32", "dtype", "fp32", metric::kFlops}, kFmaBenchmark},
    Source{{"fp64", "dtype", "fp64", metric::kFlops}, kFmaBenchmark},
    Source{{"fp16", "dtype", "fp16", metric::kFlops}, kFmaBenchmark},
    Source{{"int8", "dtype", "int8", metric::kOps}, kFmaBenchmark},
    Source{{"Tensor fp16", "type", "fp16", metric::kFlops}, kTensorBenchmark},
    Source{{"Tensor fp16, fp16 accumulation", "type", "fp16_acc16", metric::kFlops},
           kTensorBenchmark},
    Source{{"Tensor bf16", "type", "bf16", metric::kFlops}, kTensorBenchmark},
    Source{{"Tensor tf32", "type", "tf32", metric::kFlops}, kTensorBenchmark},
    Source{{"Tensor fp64", "type", "fp64", metric::kFlops}, kTensorBenchmark},
    Source{{"Tensor fp8", "type", "fp8", metric::kFlops}, kTensorBenchmark},
    Source{{"Tensor int8", "type", "int8", metric::kOps}, kTensorBenchmark},
    Source{{"Tensor int4", "type", "int4", metric::kOps}, kTensorBenchmark},
};

/// Bandwidths, then arithmetic, then the rest.
int topic_of(const Source& source) {
  const std::string_view name = source.metric;
  return name.ends_with("_gbs") ? 0 : name == metric::kFlops || name == metric::kOps ? 1 : 2;
}

/// The ceilings, and what benchmarks declare. Those with one label are neighbours, and the better
/// figure is shown.
std::vector<Source> sources() {
  std::vector<Source> all(kCeilings.begin(), kCeilings.end());
  for (const auto& [benchmark, display] : displays()) {
    for (const HeadlineRule& rule : display.headlines) {
      const auto alike = std::ranges::find(all, std::string_view(rule.label), &Source::label);
      all.insert(alike == all.end() ? alike : alike + 1, {rule, benchmark});
    }
  }
  std::vector<Source> by_topic;
  for (const int topic : {0, 1, 2})
    std::ranges::copy_if(all, std::back_inserter(by_topic),
                         [&](const Source& each) { return topic_of(each) == topic; });
  return by_topic;
}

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

std::vector<Headline> with_sustained(std::vector<Headline> headlines,
                                     const std::vector<const RunRows*>& runs) {
  std::vector<SustainedRates> rates;
  rates.reserve(runs.size());
  for (const RunRows* run : runs) rates.emplace_back(run->rows);
  std::vector<Headline> all;
  for (Headline& headline : headlines) {
    const Result& ceiling = *headline.row;
    const bool is_on_zeros = ceiling.benchmark == kTensorBenchmark &&
                             !is_library_ceiling(ceiling) && !published_note(ceiling.run);
    if (is_on_zeros) headline.remark = tr("on zeros");
    all.push_back(headline);
    Headline best{tr("{}, sustained", headline.label), headline.metric};
    for (size_t i = 0; is_on_zeros && i < runs.size(); ++i) {
      const Result* row = rates[i].of_unit(unit_of(ceiling));
      const double figure = row == nullptr ? 0 : row->find_metric(best.metric).value_or(0);
      if (figure <= best.figure) continue;
      best = {best.label, best.metric, figure,
              runs[i],    row,         tr("on random data, in {}", row->benchmark)};
    }
    if (best.row != nullptr) all.push_back(std::move(best));
  }
  return all;
}

}  // namespace

std::string Headline::format(double value) const { return format_rate(metric, value); }

std::vector<Headline> headlines_of(const std::vector<const RunRows*>& runs) {
  std::vector<Headline> headlines;
  for (const Source& source : sources()) {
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
  return with_sustained(std::move(headlines), runs);
}

}  // namespace warpgauge::report
