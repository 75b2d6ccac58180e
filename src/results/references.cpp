#include "results/references.hpp"

#include <algorithm>
#include <map>

#include "core/data_files.hpp"
#include "core/error.hpp"
#include "core/json.hpp"
#include "core/text.hpp"

namespace warpgauge {
namespace {

constexpr std::string_view kPrefix = "ref:";
constexpr std::string_view kFolder = "references/";

/// Its rows are read on first use.
class Reference {
 public:
  explicit Reference(std::string_view text)
      : text_(text), device_(run_from_json(parse_json(text.substr(0, text.find('\n')))).device) {}

  [[nodiscard]] bool is_of(const DeviceInfo& device) const {
    return is_same_model(device, device_);
  }

  const ResultSet& rows() {
    if (!rows_.runs.empty()) return rows_;
    for (const std::string& line : split(trim(text_), "\n")) {
      const Json row = parse_json(line);
      if (row.at("type") == "run") rows_.runs.push_back(run_from_json(row));
      if (row.at("type") == "result") rows_.results.push_back(result_from_json(row));
    }
    return rows_;
  }

 private:
  std::string_view text_;
  DeviceInfo device_;
  ResultSet rows_;
};

std::map<std::string, Reference>& references() {
  static std::map<std::string, Reference> by_name = [] {
    std::map<std::string, Reference> found;
    for (const auto& [path, text] : data_files()) {
      if (!path.starts_with(kFolder)) continue;
      const std::string_view stem = path.substr(0, path.rfind('.')).substr(kFolder.size());
      found.emplace(std::string(kPrefix).append(stem), text);
    }
    return found;
  }();
  return by_name;
}

}  // namespace

bool is_reference(std::string_view name) {
  return to_lower(name.substr(0, kPrefix.size())) == kPrefix;
}

const ResultSet& reference_named(std::string_view name) {
  if (const auto found = references().find(to_lower(trim(name))); found != references().end())
    return found->second.rows();
  std::vector<std::string> valid;
  for (const auto& entry : references()) valid.push_back(entry.first);
  throw usage_error("there is no " + quote(name) + "; the references are " + join(valid, ", "));
}

bool is_same_model(const DeviceInfo& a, const DeviceInfo& b) {
  return a.name == b.name && a.sms == b.sms;
}

std::optional<std::string> reference_for(const DeviceInfo& device) {
  for (const auto& [name, reference] : references()) {
    if (reference.is_of(device)) return name;
  }
  return std::nullopt;
}

std::optional<double> reference_figure(const RunInfo* run, const Result& row,
                                       std::string_view name) {
  if (run == nullptr || is_reference(run->id)) return std::nullopt;
  for (auto& [source, reference] : references()) {
    if (!reference.is_of(run->device)) continue;
    const std::vector<Result>& recorded = reference.rows().results;
    const auto same = std::ranges::find_if(recorded, [&](const Result& other) {
      return other.benchmark == row.benchmark && other.impl == row.impl &&
             other.timing == row.timing && other.params == row.params &&
             other.settings == row.settings;
    });
    if (same != recorded.end()) return same->find_metric(name);
  }
  return std::nullopt;
}

}  // namespace warpgauge
