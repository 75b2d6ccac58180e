// The words here are those of stored files, so they do not follow a change of today's wording.

#include "core/migration.hpp"

#include <algorithm>
#include <array>

#include "core/ceiling_rows.hpp"
#include "core/json.hpp"
#include "core/peer_libraries.hpp"

namespace warpgauge {
namespace {

BenchmarkKind infer_kind(const Result& row) {
  if (is_ceiling_benchmark(row.benchmark)) return BenchmarkKind::ceiling;
  if (row.whole) return BenchmarkKind::probe;
  if (!row.primary.empty())
    return row.primary == metric::kTime ? BenchmarkKind::kernel : BenchmarkKind::ceiling;
  // A row that failed has no primary metric, which leaves only the name to go by.
  constexpr std::array kProbeGroups{"health/",      "device/", "memory/", "transfer/",
                                    "instruction/", "tensor/", "sm/"};
  const auto is_its_group = [&](const char* group) { return row.benchmark.starts_with(group); };
  return std::ranges::any_of(kProbeGroups, is_its_group) ? BenchmarkKind::probe
                                                         : BenchmarkKind::kernel;
}

void infer_role(Result& row) {
  constexpr std::string_view kPlugin = "plugin: ";
  for (const std::string& note : row.notes) {
    if (note.starts_with(kPlugin)) row.plugin = note.substr(kPlugin.size());
  }
  if (!row.plugin.empty() || row.benchmark.starts_with("user/")) {
    row.role = ImplRole::user;
  } else if (is_peer_name(row.impl)) {
    row.role = ImplRole::peer;
  }
}

void infer_flags(Result& row) {
  for (const std::string& note : row.notes) {
    if (note == "the GPU was busy") row.flags.insert(RowFlag::busy);
    if (note == "launch-bound") row.flags.insert(RowFlag::launch_bound);
    if (note == "above the physical limit") row.flags.insert(RowFlag::above_limit);
    if (note.starts_with("fast and lossy:")) row.flags.insert(RowFlag::lossy);
    if (note.starts_with("emulated:")) row.flags.insert(RowFlag::emulated);
  }
}

}  // namespace

void migrate(const Json& stored, Result& row) {
  const auto lacks = [&](const char* key) { return stored.value(key, Json()).is_null(); };
  if (lacks("kind")) row.kind = infer_kind(row);
  if (lacks("role")) infer_role(row);
  if (lacks("flags")) infer_flags(row);
}

}  // namespace warpgauge
