#include "report/sections/probe_tables.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "report/document/describe.hpp"
#include "report/document/figures.hpp"
#include "report/document/language.hpp"
#include "report/document/quantities.hpp"
#include "report/sections/table_parts.hpp"

namespace warpgauge::report {
namespace {

constexpr size_t kMostReasons = 3;

using Names = std::vector<std::string>;

void add_once(Names& names, const std::string& name) {
  if (std::ranges::find(names, name) == names.end()) names.push_back(name);
}

Names parameter_names(const ProbeRows& probe, const Rows& rows) {
  Names names;
  for (const Result* row : rows) {
    for (const auto& [name, value] : probe.own_params(*row)) add_once(names, name);
  }
  return names;
}

/// Equal for one quantity in several units: latency_cycles and latency_ns, or gflops and gops.
std::string family_of(const std::string& name) {
  if (name == metric::kOps) return metric::kFlops;
  return has_stem_and_unit(name) ? name.substr(0, name.rfind('_')) : name;
}

Names by_family(const Names& names) {
  Names sorted;
  for (const std::string& first : names) {
    for (const std::string& name : names) {
      if (family_of(name) == family_of(first)) add_once(sorted, name);
    }
  }
  return sorted;
}

/// The primary ones first, and each with its other units beside it.
Names metric_names(const ProbeRows& probe, const Rows& rows) {
  Names names;
  for (const Result* row : rows) {
    if (row->metrics.contains(row->primary)) add_once(names, row->primary);
  }
  for (const Result* row : rows) {
    for (const auto& [name, value] : row->metrics) {
      if (probe.shows(name)) add_once(names, name);
    }
  }
  return by_family(names);
}

Column parameter_column(const std::string& name, const Rows& rows) {
  const bool numeric = std::ranges::all_of(rows, [&](const Result* row) {
    const Value* value = row->params.find(name);
    return value == nullptr || std::holds_alternative<int64_t>(*value);
  });
  return {quantity_title(name), numeric ? ColumnKind::number : ColumnKind::text};
}

Row reason_row(const ProbeRows& probe, const Result& result) {
  const std::string label = describe_params(probe.own_params(result));
  return {.cells = {{label.empty() ? result.impl : label}},
          .remark = describe_status(result),
          .command = repeat_command(result)};
}

void add_main_reasons(RowGroup& group, const ProbeRows& probe, const Rows& same_status) {
  const std::vector<Rows> by_reason =
      split_by(same_status, [](const Result& row) { return describe_status(row).text; });
  // A line that counts one more reason would be no shorter than the line that gives it.
  const size_t shown = by_reason.size() > kMostReasons + 1 ? kMostReasons : by_reason.size();
  size_t rest = same_status.size();
  for (size_t i = 0; i < shown; ++i) {
    const Rows& rows = by_reason[i];
    Row& row = group.rows.emplace_back(reason_row(probe, *rows.front()));
    if (rows.size() > 1)
      row.cells[0].text = tr("{} and {} more", row.cells[0].text, rows.size() - 1);
    rest -= rows.size();
  }
  if (rest == 0) return;
  Cell remark = describe_status(same_status.front()->status);
  remark.text = tr("{}, for other reasons", remark.text);
  group.rows.push_back({.cells = {{format_count(rest, "more row")}}, .remark = remark});
}

}  // namespace

Table figures_table(const ProbeRows& probe, const Rows& rows) {
  const Names parameters = parameter_names(probe, rows);
  const Names metrics = metric_names(probe, rows);
  // The samples are of the primary metric, so their interval has a place only if that is one
  // column.
  const bool has_interval = !metrics.empty() && std::ranges::all_of(rows, [&](const Result* row) {
    return row->primary == metrics.front();
  });
  Table table;
  // The first column holds labels, and a table without one would have no titles.
  if (parameters.empty()) table.columns.emplace_back();
  for (const std::string& name : parameters) table.columns.push_back(parameter_column(name, rows));
  for (const std::string& name : metrics) {
    table.columns.push_back({quantity_title(name), ColumnKind::number});
    if (has_interval && name == metrics.front())
      table.columns.push_back({"", ColumnKind::interval});
  }
  table.columns.insert(table.columns.end(), {{tr("notes")}, {"SASS", ColumnKind::code}});

  Legend legend;
  RowGroup& group = table.groups.emplace_back();
  for (const Result* result : rows) {
    Row& row = group.rows.emplace_back(Row{.command = repeat_command(*result)});
    if (parameters.empty()) row.cells.push_back({result->impl});
    const Params params = probe.own_params(*result);
    for (const std::string& name : parameters) {
      const Value* value = params.find(name);
      row.cells.push_back({value == nullptr ? "" : format_parameter(name, *value)});
    }
    for (const std::string& name : metrics) {
      row.cells.push_back(quantity_cell(name, result->find_metric(name)));
      if (has_interval && name == metrics.front()) row.cells.push_back(interval_cell(*result));
    }
    row.cells.push_back(legend.mark(probe.own_notes(*result)));
    row.cells.push_back({.text = result->sass, .tone = Tone::muted});
  }
  finish(table, legend);
  return table;
}

Facts figures_list(const ProbeRows& probe, const Result& row) {
  Facts facts;
  for (const auto& [name, value] : probe.own_params(row)) {
    facts.push_back({quantity_name(name), format_parameter(name, value)});
  }
  for (const auto& [name, value] : row.metrics) {
    if (!probe.shows(name) || !std::isfinite(value)) continue;
    facts.push_back({quantity_name(name), format_quantity(name, value)});
  }
  if (!row.sass.empty()) facts.push_back({"SASS", row.sass});
  for (const Note& note : probe.own_notes(row)) facts.push_back({tr("note"), note.text});
  return facts;
}

RowGroup each_reason(const ProbeRows& probe, const Rows& rows) {
  RowGroup group;
  for (const Result* row : rows) group.rows.push_back(reason_row(probe, *row));
  return group;
}

RowGroup main_reasons(const ProbeRows& probe, const Rows& rows) {
  RowGroup group;
  for (const Rows& same : split_by(rows, [](const Result& row) { return to_string(row.status); })) {
    add_main_reasons(group, probe, same);
  }
  return group;
}

}  // namespace warpgauge::report
