#include "results/csv/columns.hpp"

#include <algorithm>
#include <map>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/text.hpp"

namespace warpgauge::report {
namespace {

/// Reports of the first release have none of these.
constexpr std::array kOptionalColumns{kEvidenceColumn, kExactColumn, "kind",  "role",
                                      "flags",         "plugin",     "board", "steps"};

std::vector<CsvColumn> make_fixed_columns() {
  using enum CellKind;
  std::vector<CsvColumn> columns;
  const auto add = [&](bool of_run, const std::string& object, CellKind kind,
                       std::initializer_list<const char*> keys) {
    for (const char* key : keys) {
      const bool bare = object.empty() || object == "metrics";
      columns.push_back({bare ? key : object + "_" + key, kind, of_run, object, key});
    }
  };
  add(false, "", name,
      {"benchmark", "impl", "status", "run", "timing", "asked_timing", "size_class", "primary",
       "better", "axis", "kind", "role"});
  add(false, "", text, {"reason", "finding", "sass", "plugin"});
  add(false, "", json,
      {"params", "settings", "origins", "notes", "samples", "throttled_samples", "throttle_reasons",
       "case", "flags", "steps", kCornerColumn, kExactColumn});
  for (const char* key : kUsualMetrics) add(false, "metrics", number, {key});
  add(false, "mismatch", text, {"tensor"});
  add(false, "mismatch", int64, {"index"});
  add(false, "mismatch", any_number, {"expected", "found", "max_error"});
  add(true, "", int32, {"format"});
  add(true, "", started, {"started"});
  add(true, "", text, {"host", "version", "commit"});
  add(true, "", name, {kVerdictColumn});
  add(true, "", text, {kEvidenceColumn});
  add(true, "", json, {"software", "command", "board"});
  add(true, "device", text, {"name", "uuid", "arch"});
  add(true, "device", int32, {"index", "sms", "memory_bus_bits"});
  add(true, "device", int64, {"memory_bytes", "l2_bytes"});
  add(true, "device", number, {"max_clock_mhz", "memory_clock_mhz"});
  return columns;
}

const std::vector<CsvColumn>& fixed_columns() {
  static const std::vector<CsvColumn> columns = make_fixed_columns();
  return columns;
}

}  // namespace

bool CsvHeader::matches(const std::vector<std::string>& cells) {
  return std::ranges::all_of(
      std::array<std::string_view, 3>{"benchmark", "impl", "status"}, [&](std::string_view name) {
        return std::ranges::any_of(cells, [&](const std::string& cell) {
          return trim(cell).size() == name.size() && to_lower(trim(cell)) == name;
        });
      });
}

CsvHeader::CsvHeader(const std::vector<std::string>& cells) {
  std::map<std::pair<std::string, std::string>, size_t> places;
  for (size_t place = 0; place < cells.size(); ++place) {
    const std::string written(trim(cells[place]));
    const std::string name = to_lower(written);
    const auto fixed = std::ranges::find(fixed_columns(), name, &CsvColumn::name);
    if (fixed != fixed_columns().end()) {
      columns_.push_back(*fixed);
    } else if (name.starts_with(kMetricPrefix)) {
      // A metric's own capitals are kept, unless the whole header has been given some.
      const std::string& spelt = written.starts_with(kMetricPrefix) ? written : name;
      columns_.push_back(
          {spelt, CellKind::number, false, "metrics", spelt.substr(kMetricPrefix.size())});
    } else {
      continue;
    }
    CsvColumn& column = columns_.back();
    column.place = place;
    if (const auto [first, is_new] = places.try_emplace({column.object, column.key}, place);
        !is_new) {
      throw usage_error(fmt::format("columns {} and {} both hold {}; rename or delete one",
                                    first->second + 1, place + 1, quote(column.name)));
    }
  }
}

void CsvHeader::require_all() const {
  for (const CsvColumn& column : fixed_columns()) {
    if (std::ranges::count(kOptionalColumns, column.name) > 0) continue;
    // A file that has either is new enough to have had the verdict.
    if (column.name == kVerdictColumn && find(kEvidenceColumn) == nullptr &&
        find(kExactColumn) == nullptr) {
      continue;
    }
    if (find(column.name) == nullptr) {
      throw usage_error(fmt::format("the column {} is missing", quote(column.name)));
    }
  }
}

const CsvColumn* CsvHeader::find(std::string_view name) const {
  const auto column = std::ranges::find(columns_, name, &CsvColumn::name);
  return column == columns_.end() ? nullptr : &*column;
}

}  // namespace warpgauge::report
