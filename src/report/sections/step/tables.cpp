#include "report/sections/step/tables.hpp"

#include <algorithm>

#include "report/document/describe.hpp"
#include "report/document/figures.hpp"
#include "report/document/language.hpp"
#include "report/sections/step/words.hpp"
#include "report/sections/summary.hpp"
#include "report/sections/table_parts.hpp"

namespace warpgauge::report {
namespace {

Cell time_of(const Result* row) {
  return row == nullptr ? Cell{} : time_cell(row->find_metric(metric::kTime));
}

Cell doubts_of(const Result* row, Legend& legend) {
  const std::string doubts = row == nullptr ? "" : describe_doubts(*row);
  return doubts.empty() ? Cell{} : legend.mark({{doubts, true}});
}

Cell share_of(const StepTable& step, const StepPart& part) {
  const auto own_us = step.is_measured ? part.time_us() : part.floor_us();
  const auto all_us = step.is_measured ? step.sum_us() : step.floor_us();
  return own_us && all_us ? percent_cell(100 * *own_us / *all_us) : Cell{};
}

/// In a GGUF file of mixed types, two lines may differ in their format alone.
std::string describe_kernel(const StepPart& part) {
  const auto text_of = [&](const char* name) {
    const Value* value = part.params.find(name);
    return value == nullptr ? "" : to_string(*value);
  };
  const std::string batch = text_of("batch");
  return join_known({part.benchmark, text_of("shape"), text_of("format"),
                     batch.empty() || batch == "1" ? "" : "batch=" + batch},
                    " ");
}

Row part_row(const StepTable& step, const StepPart& part, Legend& legend) {
  Row row{{{part_label(part)},
           part.use.calls > 0 ? count_cell(part.use.calls) : Cell{},
           part.use.floor_us > 0 ? time_cell(part.use.floor_us) : Cell{}}};
  if (part.failed != nullptr) {
    row.remark = describe_status(*part.failed);
    return row;
  }
  append(row, {time_of(part.ours),
               time_of(part.peer),
               {part.peer == nullptr ? "" : part.peer->impl},
               share_of(step, part),
               doubts_of(part.ours, legend),
               {describe_kernel(part)}});
  return row;
}

std::vector<Cell> total_cells(const StepTable& step, std::optional<double> time_us) {
  return {time_cell(time_us), number_cell(step.tokens_per_s(time_us)),
          step.is_measured ? percent_cell(step.percent_of_ceiling(time_us)) : Cell{}};
}

Row whole_row(const StepTable& step, const Result& result, Legend& legend) {
  const std::string label = tr("run by {}", result.impl);
  Row row{{{step.is_cut() && result.status == Status::ok ? tr("{}, extrapolated", label) : label}}};
  if (result.status != Status::ok) {
    row.remark = describe_status(result);
    return row;
  }
  append(row, total_cells(step, step.time_us(result)));
  if (&result == step.fastest()) row.cells[2].tone = Tone::strong;
  append(row, {ratio_cell(compare_with_peer(result, fastest_row({.rows = step.whole}, is_peer))),
               step.is_cut() ? time_of(&result) : Cell{}, doubts_of(&result, legend)});
  return row;
}

}  // namespace

Table parts_table(const StepTable& step) {
  using enum ColumnKind;
  Table table{.columns = {{tr("kernel")},
                          {tr("calls"), number},
                          {tr("floor"), number},
                          {tr("ours"), number},
                          {tr("best peer"), number},
                          {""},
                          {tr("share"), meter},
                          {tr("notes")},
                          {tr("case"), code}}};
  Legend legend;
  RowGroup group;
  for (const StepPart& part : step.parts) group.rows.push_back(part_row(step, part, legend));
  add_unless_empty(table, std::move(group));
  finish(table, legend);
  explain(table, tr("floor"), tr("the least time for one call that the ceilings allow"));
  explain(table, tr("share"),
          step.is_measured ? tr("of our kernels' time, in all its calls")
                           : tr("of the step's floor, in all its calls"));
  return table;
}

Table totals_table(const StepTable& step) {
  using enum ColumnKind;
  Table table{.columns = {{tr("step")},
                          {tr("time"), number},
                          {tr("tokens/s"), number},
                          {tr("% ceiling"), meter},
                          {tr("vs PyTorch"), number},
                          {tr("time of {}", format_count(step.info.layers_run, "layer")), number},
                          {tr("notes")}}};
  Legend legend;
  RowGroup group;
  for (const auto& [label, time_us] : {std::pair{tr("sum of the floors"), step.floor_us()},
                                       {tr("sum of our kernels"), step.sum_us()}}) {
    if (time_us) append(group.rows.emplace_back(Row{{{label}}}), total_cells(step, time_us));
  }
  for (const Result* row : step.whole) group.rows.push_back(whole_row(step, *row, legend));
  add_unless_empty(table, std::move(group));
  finish(table, legend);
  return table;
}

Table sweep_table(const StepTables& sweep, int64_t memory_bytes) {
  using enum ColumnKind;
  std::vector<std::string> impls;
  for (const StepTable* step : sweep) {
    for (const Result* row : step->whole) {
      if (std::ranges::count(impls, row->impl) == 0) impls.push_back(row->impl);
    }
  }
  Table table{.columns = {{tr("batch"), number},
                          {length_title(sweep.front()->info), number},
                          {tr("limit"), number},
                          {tr("sum of ours"), number}}};
  for (const std::string& impl : impls) table.columns.push_back({impl, number});
  table.columns.insert(table.columns.end(),
                       {{tr("% ceiling"), meter}, {tr("KV cache"), number}, {tr("notes")}});
  RowGroup& group = table.groups.emplace_back();
  for (const StepTable* step : sweep) {
    const auto rate = [&](std::optional<double> time_us) {
      return number_cell(step->tokens_per_s(time_us));
    };
    Row row{{count_cell(step->info.batch), count_cell(step->info.length), rate(step->floor_us()),
             rate(step->sum_us())}};
    const Result* fastest = step->fastest();
    for (const std::string& impl : impls) {
      const auto own = std::ranges::find(step->whole, impl, &Result::impl);
      row.cells.push_back(own == step->whole.end() ? Cell{} : rate(step->time_us(**own)));
      if (own != step->whole.end() && *own == fastest) row.cells.back().tone = Tone::strong;
    }
    const int64_t cache_bytes = step->info.cache_bytes;
    append(row,
           {fastest ? percent_cell(step->percent_of_ceiling(step->time_us(*fastest))) : Cell{},
            cache_bytes > 0 ? Cell{format_memory(cache_bytes), static_cast<double>(cache_bytes)}
                            : Cell{},
            brief_gaps_of(*step, memory_bytes)});
    group.rows.push_back(std::move(row));
  }
  drop_empty_columns(table);
  return table;
}

}  // namespace warpgauge::report
